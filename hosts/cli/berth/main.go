// Berth keeps one record of what compute a team has, who is using it and what it costs.
package main

import (
	"os"

	"github.com/berth/berth/hosts/cli"
)

func main() { os.Exit(cli.Run(os.Args)) }
