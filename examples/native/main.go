// Native is a host of its own, which keeps a store in memory and calls berth's core as a Go package.
// To use a store that berth keeps, see package hosts/client instead.
//
//	go run ./examples/native
package main

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"log"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

const servers = `[{"name": "desk", "kind": "local", "gpus": [{"type": "t4", "count": 1}]}]`

// world is all that the core may know, besides the ledger.
func world() core.World {
	nonce := make([]byte, 6)
	_, _ = rand.Read(nonce) // it never fails

	var w core.World
	w.Now = ledger.Seconds(time.Now())
	w.User = "demo"
	w.Nonce = hex.EncodeToString(nonce)
	w.Servers = []byte(servers)
	return w
}

func main() {
	var entries []byte
	request := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "retrieval", Exp: "E3"}}
	for range 2 {
		booked, err := core.Allocate.Answer(world(), entries, request)
		if err != nil {
			fmt.Println("refused:", reason.Of(err)[0].Code)
			continue
		}
		// The core changes nothing. A grant counts once its host has stored it.
		entries = append(entries, booked.Writes.Append...)
		fmt.Println("granted GPU", booked.Result.GPUIDs[0], "of", booked.Result.Server)
	}

	// History needs a replay of the ledger, which Answer sees to.
	past, err := core.History.Answer(world(), entries, core.HistoryRequest{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(past.Result.Total, "allocation in the history")
}
