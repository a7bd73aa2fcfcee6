// A program in a module of its own that uses the SDK.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/orbit-tasks/orbit"
	_ "github.com/orbit-tasks/orbit/inbox"
	_ "github.com/orbit-tasks/orbit/outbox"
)

func main() {
	ctx := context.Background()
	client, err := orbit.Connect(ctx, os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	task, err := client.Queue("demo").Submit(ctx, "shout", "from the shop")
	if err != nil {
		log.Fatal(err)
	}
	if task, err = client.Wait(ctx, task.ID); err != nil {
		log.Fatal(err)
	}
	var result string
	if err := task.DecodeResult(&result); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result)
}
