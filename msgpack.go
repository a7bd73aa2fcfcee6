package orbit

import "github.com/tinylib/msgp/msgp"

// A node sends the SDK its leases, deliveries and the results of batches as MessagePack, since JSON would
// take a third of the Go time of a task. Its keys are the fields' Go names. After changing one of those types, run go generate.

//go:generate -command msgp go tool msgp -io=false -tests=false -d newtime -d "timezone utc" -d "replace json.RawMessage with:[]byte" -d "replace Duration with:int64" -d "replace State with:string" -d "replace Code with:string"
//go:generate msgp -file task.go -d "replace Obstacle with:string" -d "replace LostPolicy with:string" -d "ignore State Obstacle LostPolicy TaskRequest KeyState"
//go:generate msgp -file lease.go -d "ignore Claim Heartbeat Success Completion Failure Release Report Leases"
//go:generate msgp -file delivery.go -d "ignore regex:^(Deliver(ies|y.)|Re)"
//go:generate msgp -file errors.go -d "ignore Code"

// MarshalMsg implements msgp.Marshaler. An event stays the JSON that it was written as.
func (e *Event) MarshalMsg(data []byte) ([]byte, error) {
	raw, err := e.MarshalJSON()
	return msgp.AppendBytes(data, raw), err
}

// UnmarshalMsg implements msgp.Unmarshaler.
func (e *Event) UnmarshalMsg(data []byte) (rest []byte, err error) {
	raw, rest, err := msgp.ReadBytesZC(data)
	if err != nil {
		return nil, err
	}
	return rest, e.UnmarshalJSON(raw)
}

// Msgsize implements msgp.Sizer.
func (e *Event) Msgsize() int { return msgp.BytesPrefixSize + len(e.Raw) }
