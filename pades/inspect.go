package pades

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// Info describes a PDF.
type Info struct {
	Version     string     `json:"version,omitempty"`
	Pages       []PageSize `json:"pages"`
	EmptyFields []Field    `json:"empty_fields"`
	// Signatures counts signatures and document timestamps, whether or not they are intact.
	Signatures int           `json:"signatures"`
	Certified  Certification `json:"certified,omitempty"`
	Encrypted  bool          `json:"encrypted"`
	// NeedsPassword is set if the file cannot be read without one. Nothing else is then known.
	NeedsPassword bool `json:"needs_password"`
	// Damaged is set if sealing will repair the file.
	Damaged bool `json:"damaged"`
}

// PageSize is a page's size as displayed, in millimetres.
type PageSize struct {
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Field is an empty signature field. X and Y are its centre, as in a Placement. An invisible one
// has no size.
type Field struct {
	Name   string  `json:"name"`
	Page   int     `json:"page,omitempty"`
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Inspect describes a PDF without checking its signatures. It refuses only a file that cannot be
// read, or a wrong password.
func Inspect(ctx context.Context, in io.ReaderAt, size int64, password string) (*Info, error) {
	info, err := withFile(in, size, password, func(f *file) (*Info, error) { return f.inspect(), ctx.Err() })
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Reason == PasswordRequired {
		return &Info{Pages: []PageSize{}, EmptyFields: []Field{}, Encrypted: true, NeedsPassword: true}, nil
	}
	return info, err
}

func (f *file) inspect() *Info {
	info := &Info{
		Version: f.Version(), Pages: []PageSize{}, EmptyFields: []Field{},
		Signatures: len(f.signatures), Encrypted: f.Encrypted(), Damaged: f.repaired,
	}
	round := func(length float64) float64 { return math.Round(length*100) / 100 }
	for page := range f.Pages() {
		bounds := sheet{page}.bounds()
		info.Pages = append(info.Pages, PageSize{round(bounds.width), round(bounds.height)})
	}
	for _, s := range f.signatures {
		info.Certified = cmp.Or(info.Certified, f.restrictions(s).certified)
	}
	empty := f.emptyFields()
	pages := f.widgetPages(empty)
	for _, field := range empty {
		described := Field{Name: field.Name}
		widget, _ := field.Widgets[0].(pdf.Ref)
		if page, ok := pages[widget]; ok {
			box := page.toArea(f.Rect(f.Dict(widget)["Rect"]))
			x, y := box.centre()
			described = Field{field.Name, page.Number, round(x), round(y), round(box.width), round(box.height)}
		}
		info.EmptyFields = append(info.EmptyFields, described)
	}
	return info
}
