//go:build unix

package main

import (
	"fmt"
	"os"
	"sync"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/inert"
)

// console is stderr. On a terminal its last line may be a bar, which each message is printed above.
var console struct {
	sync.Mutex
	bar string
}

const wipeLine = "\r\x1b[K"

// say prints a line on stderr, where no stored text can steer the terminal.
func say(format string, args ...any) {
	console.Lock()
	defer console.Unlock()
	message := "berth-run: " + inert.Text(core.Redact(fmt.Sprintf(format, args...))) + "\n"
	if console.bar != "" {
		message = wipeLine + message + console.bar
	}
	fmt.Fprint(os.Stderr, message)
}

// canShowBar is false for a wrapper in the background of its terminal, too.
func canShowBar() bool {
	return view.IsTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" && inForeground()
}

// showBar replaces the bar, or with "" takes it away.
func showBar(bar string) {
	console.Lock()
	defer console.Unlock()
	if bar != console.bar {
		console.bar = bar
		fmt.Fprint(os.Stderr, wipeLine+bar)
	}
}
