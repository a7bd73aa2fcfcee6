module github.com/orbit-tasks/orbit/examples/result-inbox

go 1.27.0

require (
	github.com/go-sql-driver/mysql v1.11.0
	github.com/orbit-tasks/orbit v0.0.0
)

require (
	filippo.io/edwards25519 v1.2.0 // indirect
	github.com/coder/websocket v1.8.17 // indirect
	github.com/philhofer/fwd v1.2.1 // indirect
	github.com/tinylib/msgp v1.6.5 // indirect
)

replace github.com/orbit-tasks/orbit => ../..
