package seal

// The sizes that the service accepts. Past them it refuses the call and stores nothing.
const (
	// MaxDocumentBytes bounds an upload.
	MaxDocumentBytes = 500 << 20
	// MaxRevisions bounds the seals and timestamps of one document.
	MaxRevisions = 4000
	// MaxMetadataBytes bounds a seal's metadata.
	MaxMetadataBytes = 16 << 10
	// MaxImageBytes bounds an identity's image.
	MaxImageBytes = 8 << 20
	// MaxKeyBytes bounds an identity's key and certificates together.
	MaxKeyBytes = 128 << 10
)

// ReservedPrefix starts the serial keys that are not documents. No document's id starts with it.
const ReservedPrefix = "orbit-seal:"
