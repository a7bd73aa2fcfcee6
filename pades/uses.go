package pades

import (
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// traceUses judges the rewritten objects that have no rule of their own, by what used them in the
// earlier revision. One that nothing shown depends on is harmless.
func (c *comparison) traceUses() {
	var annotations pdf.Array
	for page := range c.before.Pages() {
		if ref, _ := page.Dict["Annots"].(pdf.Ref); c.pending[ref.Num] {
			c.annotations(ref, ref)
		}
		annotations = append(annotations, c.before.Array(page.Dict["Annots"])...)
	}
	form, seen := c.before.Dict(c.before.Catalog()["AcroForm"]).Clone(), map[int]bool{}
	// Signers add their fonts to the form's resources.
	delete(form, "DR")
	var seals pdf.Array
	for _, field := range c.before.Fields() {
		if field.Type == "Sig" && c.before.Dict(field.Value) != nil {
			for _, widget := range field.Widgets {
				seals = append(seals, c.before.Dict(widget)["AP"])
			}
		}
	}
	c.tracePages(seen)
	c.trace(seals, seen, ContentChanged, "a seal")
	c.trace(form, seen, FormFilled, "the form")
	c.trace(annotations, seen, Annotated, "an annotation")
}

// filledGaps finds objects that the pages of an earlier revision refer to, and that only a later one
// supplies. It reads every object that the pages use, which sealing cannot afford.
func filledGaps(before, after *pdf.Document) changeSet {
	c, firstNew := &comparison{before: before, after: after, pending: map[int]bool{}}, before.NextNumber()
	for _, num := range after.ChangedSince(before) {
		if num >= firstNew {
			c.pending[num] = true
		}
	}
	c.tracePages(map[int]bool{})
	return c.changeSet
}

func (c *comparison) tracePages(seen map[int]bool) {
	catalog := c.before.Catalog().Clone()
	for _, key := range append([]pdf.Name{"AcroForm"}, unseen...) {
		delete(catalog, key)
	}
	c.trace(catalog, seen, ContentChanged, "the pages")
}

func (c *comparison) trace(start pdf.Object, seen map[int]bool, change Change, user string) {
	for stack := []pdf.Object{start}; len(stack) > 0 && len(c.pending) > 0; {
		object := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch value := object.(type) {
		case pdf.Ref:
			if seen[value.Num] {
				continue
			}
			if seen[value.Num] = true; c.pending[value.Num] {
				c.settle(value)
				c.note(change, fmt.Sprintf("object %d, a part of %s, was replaced", value.Num, user))
			}
			// Damage that was there when the file was signed is no change.
			_ = c.before.Try(func() { stack = append(stack, c.before.Resolve(value)) })
		case pdf.Array:
			stack = append(stack, value...)
		case *pdf.Stream:
			stack = append(stack, value.Dict)
		case pdf.Dict:
			// Pages lead on to their annotations, and a signature leads back to the catalog.
			var skipped []pdf.Name
			if value["Type"] == pdf.Name("Page") {
				skipped = []pdf.Name{"Annots", "Metadata", "PieceInfo", "Thumb"}
			} else if value["ByteRange"] != nil {
				skipped = []pdf.Name{"Reference"}
			}
			for key, child := range value {
				if !slices.Contains(skipped, key) {
					stack = append(stack, child)
				}
			}
		}
	}
}
