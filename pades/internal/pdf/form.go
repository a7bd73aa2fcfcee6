package pdf

// Field is a form field that has no fields below it.
type Field struct {
	// Ref is zero for a field that is not an indirect object.
	Ref  Ref
	Dict Dict
	// Name is the full name, with a dot after each ancestor's.
	Name string
	// Type and Value may be inherited.
	Type  Name
	Value Object
	// Widgets are its annotations. A field may be its own only widget.
	Widgets []Object
}

// Fields lists the fields of the interactive form.
func (d *Document) Fields() []Field {
	var fields []Field
	seen := map[Ref]bool{}
	firstVisit := func(object Object) bool {
		ref, ok := object.(Ref)
		again := ok && seen[ref]
		seen[ref] = true
		return !again
	}
	var visit func(node Object, field Field, depth int)
	visit = func(node Object, field Field, depth int) {
		if depth > maxNesting {
			d.fail(overLimit("levels of form fields", maxNesting))
			return
		}
		if field.Dict = d.Dict(node); field.Dict == nil || !firstVisit(node) || !firstVisit(field.Dict["Kids"]) {
			return
		}
		field.Ref, _ = node.(Ref)
		if part := d.Text(field.Dict["T"]); field.Name != "" && part != "" {
			field.Name += "." + part
		} else {
			field.Name += part
		}
		if kind := d.Name(field.Dict["FT"]); kind != "" {
			field.Type = kind
		}
		if value := field.Dict["V"]; value != nil {
			field.Value = value
		}
		kids, widgets := d.Array(field.Dict["Kids"]), []Object(nil)
		if len(kids) == 0 {
			widgets = []Object{node}
		}
		for _, kid := range kids {
			if dict := d.Dict(kid); dict["T"] != nil || dict["Kids"] != nil {
				visit(kid, field, depth+1)
			} else if dict != nil {
				widgets = append(widgets, kid)
			}
		}
		if field.Widgets = widgets; len(widgets) > 0 {
			fields = append(fields, field)
		}
	}
	for _, node := range d.Array(d.Dict(d.Catalog()["AcroForm"])["Fields"]) {
		visit(node, Field{}, 0)
	}
	return fields
}
