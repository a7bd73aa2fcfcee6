package seal

import "github.com/orbit-tasks/orbit"

// The codes that orbit-seal answers with, besides Orbit's own.
const (
	CodeRefused          orbit.Code = "refused"
	CodeRevisionConflict orbit.Code = "revision_conflict"
	CodeGone             orbit.Code = "gone"
	CodeDamaged          orbit.Code = "damaged"
)

// Targets for errors.Is.
var (
	ErrRefused          = CodeRefused.Errorf("the document cannot be sealed as asked")
	ErrRevisionConflict = CodeRevisionConflict.Errorf("the document is not at the expected revision")
	ErrGone             = CodeGone.Errorf("the document was deleted")
	ErrDamaged          = CodeDamaged.Errorf("a stored object is damaged")
)
