// Package seal is the client of orbit-seal, the service that seals PDF documents.
//
//	client, err := seal.NewClient("http://127.0.0.1:7430", token)
//	contract := client.Document("contracts/2027/0042")
//	_, err = contract.Upload(ctx, "lease.pdf", file, size)
//	made, err := contract.Seal(ctx, seal.Request{RequestID: "party-a", Identity: "acme"})
//	pdf, err := contract.Download(ctx, seal.Newest)
//
// Every call is safe to repeat, and is repeated on one node after another while its outcome is
// open. Errors are of type [orbit.Error].
package seal
