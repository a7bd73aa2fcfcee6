package orbit

// The sizes that a node accepts. Past them it refuses the call and stores nothing.
const (
	// MaxValueBytes bounds a payload, a result, a key state, a checkpoint and all steps together, each.
	MaxValueBytes = 1 << 20
	// MaxProgressBytes bounds a task's progress, and its labels together.
	MaxProgressBytes = 16 << 10
	// MaxDepth bounds the nesting of users' JSON.
	MaxDepth = 128
	// MaxKeyBytes bounds a task type, a key, a label's name and a worker's name.
	MaxKeyBytes = 255
	// MaxLabels bounds the number of a task's labels.
	MaxLabels = 64
	// MaxBatchItems bounds the items of a batch, a claim and a page.
	MaxBatchItems = 1000
	// MaxDependencies bounds the tasks that one call names in after.
	MaxDependencies = 25_000
	// MaxRequestBytes bounds one request or WebSocket message.
	MaxRequestBytes = 16 << 20
	// MaxTextBytes is where an error text or a reason is cut.
	MaxTextBytes = 8 << 10
	// MaxPriority bounds a priority in both directions.
	MaxPriority = 1000
)
