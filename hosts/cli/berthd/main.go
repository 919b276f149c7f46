// Berthd is `berth serve` as a program of its own, for a service manager.
package main

import (
	"os"

	"github.com/berth/berth/hosts/cli"
	"github.com/berth/berth/hosts/internal/fastjson"
)

func main() { os.Exit(cli.RunServer(os.Args, fastjson.Codec)) }
