package pades

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// Change is the gravest kind of change made to a file after a signature.
type Change string

// The kinds of change, from the slightest.
const (
	Unchanged Change = "none"
	// Timestamped covers document timestamps, validation data and metadata.
	Timestamped    Change = "timestamps"
	Signed         Change = "signatures"
	FormFilled     Change = "form-filling"
	Annotated      Change = "annotations"
	ContentChanged Change = "content"
)

var changeOrder = []Change{Unchanged, Timestamped, Signed, FormFilled, Annotated, ContentChanged}

func (c Change) exceeds(other Change) bool {
	return slices.Index(changeOrder, c) > slices.Index(changeOrder, other)
}

// changeSet sums up the differences between two revisions.
type changeSet struct {
	most    Change
	example string
	// fields names the form fields that were filled in or signed.
	fields []string
}

func (c *changeSet) note(change Change, example string) {
	if change.exceeds(c.most) {
		c.most, c.example = change, example
	}
}

func (c *changeSet) add(other changeSet) {
	c.note(other.most, other.example)
	c.fields = append(c.fields, other.fields...)
}

// comparison judges each object that was rewritten between two revisions by its role in the earlier.
type comparison struct {
	changeSet
	before, after *pdf.Document
	// pending holds the rewritten objects that no rule has accounted for yet.
	pending map[int]bool
	assumed map[[2]pdf.Ref]bool
}

func compare(before, after *pdf.Document) changeSet {
	c := &comparison{before: before, after: after, pending: map[int]bool{}, assumed: map[[2]pdf.Ref]bool{}}
	if damage := before.Try(c.run); damage != nil {
		c.note(ContentChanged, damage.Error())
	}
	return c.changeSet
}

func (c *comparison) run() {
	changed, firstNew := c.after.ChangedSince(c.before), c.before.NextNumber()
	if len(changed) > 0 {
		c.note(Timestamped, "data was added")
	}
	for _, num := range changed {
		if ref := (pdf.Ref{Num: num}); num < firstNew && !c.sameValue(c.before.Resolve(ref), c.after.Resolve(ref), 0) {
			c.pending[num] = true
		}
	}
	if !c.same(c.before.Trailer()["Encrypt"], c.after.Trailer()["Encrypt"], 0) {
		c.note(ContentChanged, "its encryption was replaced")
	}
	c.catalog()
	for _, num := range changed {
		if c.pending[num] {
			c.object(pdf.Ref{Num: num})
		}
	}
	if len(c.pending) > 0 {
		c.traceUses()
	}
}

// settle marks an object as accounted for.
func (c *comparison) settle(object pdf.Object) {
	if ref, ok := object.(pdf.Ref); ok {
		delete(c.pending, ref.Num)
	}
}

// same compares values wherever they are stored. The same reference is the same value here, since
// a rewritten object is judged on its own.
func (c *comparison) same(a, b pdf.Object, depth int) bool {
	first, firstIsRef := a.(pdf.Ref)
	second, secondIsRef := b.(pdf.Ref)
	if firstIsRef || secondIsRef {
		pair := [2]pdf.Ref{first, second}
		if first == second || c.assumed[pair] && firstIsRef && secondIsRef {
			return true
		}
		c.assumed[pair] = true // References may loop.
		c.assumed[pair] = c.sameValue(c.before.Resolve(a), c.after.Resolve(b), depth)
		return c.assumed[pair]
	}
	return c.sameValue(a, b, depth)
}

func (c *comparison) sameValue(a, b pdf.Object, depth int) bool {
	const maxDepth = 300
	if depth > maxDepth {
		return false
	}
	switch a := a.(type) {
	case pdf.Array:
		b, ok := b.(pdf.Array)
		return ok && slices.EqualFunc(a, b, func(x, y pdf.Object) bool { return c.same(x, y, depth+1) })
	case pdf.Dict:
		b, ok := b.(pdf.Dict)
		return ok && c.difference(a, b, depth+1) == ""
	case *pdf.Stream:
		b, ok := b.(*pdf.Stream)
		return ok && c.difference(a.Dict, b.Dict, depth+1, "Length") == "" && bytes.Equal(c.before.Encoded(a), c.after.Encoded(b))
	}
	return pdf.Equal(a, b)
}

// difference returns a key under which two dictionaries differ, or "".
func (c *comparison) difference(a, b pdf.Dict, depth int, ignored ...pdf.Name) pdf.Name {
	for key, value := range a {
		if !slices.Contains(ignored, key) && !c.same(value, b[key], depth) {
			return "/" + key
		}
	}
	for key, value := range b {
		if a[key] == nil && !slices.Contains(ignored, key) && c.after.Resolve(value) != nil {
			return "/" + key
		}
	}
	return ""
}

// unseen lists the catalog's entries that have no effect on what the pages show.
var unseen = []pdf.Name{
	"DSS", "Extensions", "Lang", "Legal", "MarkInfo", "Metadata", "Outlines", "PageLayout", "PageMode",
	"Perms", "PieceInfo", "StructTreeRoot", "Version", "ViewerPreferences",
}

func (c *comparison) catalog() {
	before, after := c.before.Catalog(), c.after.Catalog()
	for _, object := range []pdf.Object{c.before.Trailer()["Root"], before["AcroForm"], before["DSS"]} {
		c.settle(object)
	}
	if key := c.difference(before, after, 0, append([]pdf.Name{"AcroForm"}, unseen...)...); key != "" {
		c.note(ContentChanged, fmt.Sprintf("the document's %q was replaced", key))
	}
	before, after = c.before.Dict(before["AcroForm"]), c.after.Dict(after["AcroForm"])
	if key := c.difference(before, after, 0, "Fields", "SigFlags", "DR", "DA", "Q", "NeedAppearances"); key != "" {
		c.note(FormFilled, fmt.Sprintf("the form's %q was changed", key))
	}
	added, removed := c.members(before["Fields"], after["Fields"])
	if removed {
		c.note(ContentChanged, "a form field was removed")
	}
	for _, field := range added {
		c.addition(field, ContentChanged, "a form field was added")
	}
}

// members compares two arrays as sets.
func (c *comparison) members(before, after pdf.Object) (added pdf.Array, removed bool) {
	c.settle(before)
	old, current := c.before.Array(before), c.after.Array(after)
	for len(old) > 0 && len(current) > 0 && pdf.Equal(old[0], current[0]) {
		old, current = old[1:], current[1:]
	}
	missing := map[string]bool{}
	for _, member := range old {
		if c.before.Resolve(member) != nil {
			missing[string(pdf.Append(nil, member))] = true
		}
	}
	for _, member := range current {
		if key := string(pdf.Append(nil, member)); missing[key] {
			delete(missing, key)
		} else if c.after.Resolve(member) != nil {
			added = append(added, member)
		}
	}
	return added, len(missing) > 0
}

// inherited returns an entry of a page or field, or of its nearest ancestor that has it.
func inherited(doc *pdf.Document, dict pdf.Dict, key pdf.Name) pdf.Object {
	for i := 0; i < 64 && dict != nil && dict[key] == nil; i++ {
		dict = doc.Dict(dict["Parent"])
	}
	return dict[key]
}

// addition judges a new field or annotation.
func (c *comparison) addition(object pdf.Object, otherwise Change, example string) {
	dict := c.after.Dict(object)
	for i := 0; i < 64 && inherited(c.after, dict, "FT") == nil && len(c.after.Array(dict["Kids"])) == 1; i++ {
		dict = c.after.Dict(c.after.Array(dict["Kids"])[0])
	}
	kind, value := c.after.Name(dict["Subtype"]), c.after.Dict(inherited(c.after, dict, "V"))
	switch {
	case c.after.Name(inherited(c.after, dict, "FT")) != "Sig" || kind != "" && kind != "Widget":
		c.note(otherwise, example)
	case !c.after.Rect(dict["Rect"]).Empty() && !c.isNewSignature(value):
		// Its appearance can cover the page, and no signer answers for it.
		c.note(Annotated, "a signature field was added and not signed")
	case c.after.Name(value["SubFilter"]) != formatTimestamp:
		c.note(Signed, "a signature was added")
	case !c.after.Rect(dict["Rect"]).Empty():
		c.note(Annotated, "a visible timestamp was added")
	}
}

func (c *comparison) isNewSignature(value pdf.Dict) bool {
	covers := c.after.Array(value["ByteRange"])
	return len(covers) == 4 && c.after.Int(covers[1]) >= c.before.Size()
}

func (c *comparison) object(ref pdf.Ref) {
	before, after := c.before.Dict(ref), c.after.Dict(ref)
	switch {
	case c.before.Name(before["Type"]) == "Page":
		c.page(before, after)
	case before["ByteRange"] != nil:
		c.note(ContentChanged, "a signature was rewritten")
	case inherited(c.before, before, "FT") != nil || before["T"] != nil && before["Kids"] != nil:
		c.field(ref, before, after)
	default:
		return
	}
	c.settle(ref)
}

func (c *comparison) page(before, after pdf.Dict) {
	inheritable := []pdf.Name{"MediaBox", "CropBox", "Rotate", "Resources"}
	effective := func(doc *pdf.Document, page pdf.Dict) pdf.Dict {
		page = page.Clone()
		for i, fallback := range []pdf.Object{nil, inherited(doc, page, "MediaBox"), pdf.Int(0), nil} {
			if page[inheritable[i]] = inherited(doc, page, inheritable[i]); page[inheritable[i]] == nil {
				page[inheritable[i]] = fallback
			}
		}
		return page
	}
	ignored := []pdf.Name{"Annots", "LastModified", "Metadata", "PieceInfo", "StructParents", "Tabs", "Thumb"}
	if key := c.difference(effective(c.before, before), effective(c.after, after), 0, ignored...); key != "" {
		c.note(ContentChanged, fmt.Sprintf("a page's %q was replaced", key))
	}
	c.annotations(before["Annots"], after["Annots"])
}

func (c *comparison) annotations(before, after pdf.Object) {
	added, removed := c.members(before, after)
	if removed {
		c.note(Annotated, "an annotation or seal was removed from a page")
	}
	for _, annotation := range added {
		c.addition(annotation, Annotated, "an annotation was added")
	}
}

func (c *comparison) field(ref pdf.Ref, before, after pdf.Dict) {
	name := c.fieldName(ref)
	if key := c.difference(before, after, 0, "AP", "AS", "DA", "DR", "F", "Ff", "I", "Kids", "Lock", "M", "MK", "P", "Q", "RV", "StructParent", "Type", "V"); key != "" {
		c.note(ContentChanged, fmt.Sprintf("the %q of the field %q was changed", key, name))
	}
	added, removed := c.members(before["Kids"], after["Kids"])
	if removed {
		c.note(ContentChanged, fmt.Sprintf("a part of the field %q was removed", name))
	}
	for _, kid := range added {
		c.addition(kid, ContentChanged, "a form field was added")
	}
	if c.difference(before, after, 0, "Kids", "M", "P", "StructParent", "Type") == "" {
		return
	}
	oldValue, newValue := inherited(c.before, before, "V"), inherited(c.after, after, "V")
	switch {
	case c.before.Name(inherited(c.before, before, "FT")) != "Sig":
		c.note(FormFilled, fmt.Sprintf("the field %q was filled in", name))
	case c.before.Dict(oldValue) != nil:
		if !c.same(oldValue, newValue, 0) || !c.same(before["AP"], after["AP"], 0) {
			c.note(ContentChanged, fmt.Sprintf("the signature %q was replaced or redrawn", name))
		} else if (c.before.Int(before["F"])^c.after.Int(after["F"]))&(flagHidden|flagNoView|flagPrint) != 0 {
			c.note(Annotated, fmt.Sprintf("the seal %q was hidden or shown", name))
		}
		return
	case c.isNewSignature(c.after.Dict(newValue)):
		c.note(Signed, "a signature was added")
		c.settle(before["AP"])
		c.settle(c.before.Dict(before["AP"])["N"])
	default:
		c.note(FormFilled, fmt.Sprintf("the empty signature field %q was changed", name))
	}
	if !c.same(oldValue, newValue, 0) {
		c.fields = append(c.fields, name)
	}
}

func (c *comparison) fieldName(node pdf.Object) (name string) {
	for i, dict := 0, c.before.Dict(node); i < 64 && dict != nil; i, dict = i+1, c.before.Dict(dict["Parent"]) {
		if part := c.before.Text(dict["T"]); part != "" && name != "" {
			name = part + "." + name
		} else {
			name = part + name
		}
	}
	return name
}
