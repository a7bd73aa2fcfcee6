package pades_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

func Example() {
	ctx, contract := context.Background(), sample.Contract(3)
	identity, err := pades.NewDemoIdentity()
	if err != nil {
		log.Fatal(err)
	}
	for _, placement := range []pades.Placement{{Page: 3, X: new(55.0), Y: new(220.0)}, {Edge: &pades.Edge{}}} {
		options := pades.Options{Placements: []pades.Placement{placement}}
		seal, err := pades.Sign(ctx, bytes.NewReader(contract), int64(len(contract)), identity, options)
		if err != nil {
			log.Fatal(err)
		}
		contract = append(contract, seal.Increment...)
	}
	report, err := pades.Verify(ctx, bytes.NewReader(contract), int64(len(contract)), pades.VerifyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range report.Signatures {
		fmt.Println(s.Field, s.Signer, s.Level, s.Valid, s.LaterChanges)
	}
	// Output:
	// Seal1 demo B-B true signatures
	// Seal2 demo B-B true none
}
