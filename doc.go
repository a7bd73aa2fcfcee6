// Package orbit is the Go SDK of Orbit, a durable task platform.
//
// A [Client] submits tasks and reads their results, a [Worker] runs them, and a
// [Subscription] delivers their outcomes:
//
//	client, err := orbit.Connect(ctx, url, token)
//	billing := client.Queue("billing")
//	task, err := billing.Submit(ctx, "charge", Charge{Cents: 1200}, orbit.SerialKey("account-7"))
//
//	worker := billing.Worker(orbit.Concurrency(32))
//	orbit.Handle(worker, "charge", func(ctx context.Context, job *orbit.Job[Charge]) (Receipt, error) { ... })
//	err = worker.Run(ctx)
//
// Calls are repeated through outages and lost replies until their context ends.
package orbit
