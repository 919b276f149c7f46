package client_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/client"
)

// scratchLab opens a new store that has one server with two GPUs.
func scratchLab() (c *client.Client, remove func()) {
	dir, err := os.MkdirTemp("", "berth")
	if err != nil {
		log.Fatal(err)
	}
	c, err = client.Open(dir, client.Options{User: "demo"})
	if err != nil {
		log.Fatal(err)
	}
	server := `{"name": "desk", "kind": "local", "gpus": [{"type": "t4", "count": 2}]}`
	_, err = client.Call(context.Background(), c, core.Register, placement.RegisterRequest{Servers: []byte(server)})
	if err != nil {
		log.Fatal(err)
	}
	return c, func() {
		c.Close()
		_ = os.RemoveAll(dir)
	}
}

func Example() {
	c, remove := scratchLab()
	defer remove()
	ctx := context.Background()

	need := placement.Requirement{Pkg: "retrieval", Exp: "E3", GPUCount: new(2)}
	booked, err := client.Call(ctx, c, core.Allocate, placement.AllocateRequest{Requirement: need})
	fmt.Println(booked.Result.Server, booked.Result.GPUIDs, err)

	_, err = client.Call(ctx, c, core.Allocate, placement.AllocateRequest{Requirement: need})
	fmt.Println("full:", reason.Of(err).Has(placement.CodeCapacity))

	// History reads the whole ledger, and the client sees to that.
	past, err := client.Call(ctx, c, core.History, core.HistoryRequest{Pkg: "retrieval"})
	fmt.Println(past.Result.Total, err)
	// Output:
	// desk [0 1] <nil>
	// full: true
	// 1 <nil>
}

func ExampleClient_Wait() {
	c, remove := scratchLab()
	defer remove()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Hour)
	defer cancel()

	booked, err := c.Wait(ctx, placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "speech", Exp: "S1"}})
	fmt.Println(booked.Result.GPUIDs, err)
	// Output: [0] <nil>
}

func ExampleClient_Handler() {
	c, err := client.Open("postgres://berth@db.lab.example/berth", client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	api, err := c.Handler(client.HandlerOptions{Tokens: "/etc/berth/tokens.json", Berth: "/usr/local/bin/berth"})
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/berth/", http.StripPrefix("/berth", api))
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", nil))
}
