package suspend

// Watch has nothing to do: Windows has no Ctrl-Z.
func Watch() {}
