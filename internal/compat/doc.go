// Package compat holds stored data that every later version must open. It has only tests.
//
// Each directory of testdata is from one version of the formats:
//
//	orbit.db        an SQLite database with rows in every table
//	backup.orbit    a backup of it, which the tests restore into every kind of database
//	store/          a document store with one generated contract, sealed twice
//	recording.json  tokens and ids, and the replies that the API gave then
//
// This writes the directory named by the constant current:
//
//	go test ./internal/compat -record
//
// A released directory never changes. When a format changes after a release, raise current first.
// Nothing in the data expires before the year 2100, except what the tests expect to.
package compat
