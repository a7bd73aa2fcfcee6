package pades

import (
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// Annotation flags.
const (
	flagHidden = 1 << 1
	flagPrint  = 1 << 2
	flagNoView = 1 << 5
	flagLocked = 1 << 7
)

func (f *file) emptyFields() []pdf.Field {
	return slices.DeleteFunc(slices.Clone(f.fields), func(field pdf.Field) bool {
		return field.Type != "Sig" || f.Dict(field.Value) != nil
	})
}

func (f *file) emptyFieldNames() (names []string) {
	for _, field := range f.emptyFields() {
		names = append(names, field.Name)
	}
	return names
}

func (f *file) emptyField(name string) (pdf.Field, error) {
	i := slices.IndexFunc(f.fields, func(field pdf.Field) bool { return field.Name == name && field.Type == "Sig" })
	if i < 0 {
		return pdf.Field{}, refuse(NoSuchField, "there is no signature field %q", name).offering(f.emptyFieldNames())
	}
	field := f.fields[i]
	if f.Dict(field.Value) != nil {
		return field, refuse(FieldSigned, "the field %q is already signed", name).offering(f.emptyFieldNames())
	}
	if field.Ref.Num == 0 {
		return field, fmt.Errorf("%w: the field %q is not an object of its own", pdf.ErrDamaged, name)
	}
	return field, nil
}

// unusedName returns a name for a new field.
func (f *file) unusedName(prefix string) string {
	used := map[string]bool{}
	for _, field := range f.Array(f.Dict(f.Catalog()["AcroForm"])["Fields"]) {
		used[f.Text(f.Dict(field)["T"])] = true
	}
	for number := len(f.signatures) + 1; ; number++ {
		if name := fmt.Sprint(prefix, number); !used[name] {
			return name
		}
	}
}

// widgetPages finds the page of each widget. A widget's own entry for that is optional.
func (f *file) widgetPages(fields []pdf.Field) map[pdf.Ref]sheet {
	pages, missing := map[pdf.Ref]sheet{}, map[pdf.Ref]bool{}
	for _, field := range fields {
		for _, widget := range field.Widgets {
			if ref, ok := widget.(pdf.Ref); ok {
				missing[ref] = true
			}
		}
	}
	for page := range f.Pages() {
		if len(missing) == 0 {
			break
		}
		for _, annotation := range f.Array(page.Dict["Annots"]) {
			if ref, _ := annotation.(pdf.Ref); missing[ref] {
				pages[ref] = sheet{page}
				delete(missing, ref)
			}
		}
	}
	return pages
}

// fillField puts a signature into an existing field, with the image fitted into each widget.
func (f *file) fillField(update *pdf.Update, field pdf.Field, signature pdf.Ref, image *Image) {
	set := func(ref pdf.Ref, key pdf.Name, value pdf.Object) {
		dict, _ := update.Resolve(ref).(pdf.Dict)
		dict = dict.Clone()
		dict[key] = value
		update.Set(ref, dict)
	}
	set(field.Ref, "V", signature)
	pages := f.widgetPages([]pdf.Field{field})
	var paint *painter
	for _, widget := range field.Widgets {
		ref, _ := widget.(pdf.Ref)
		page, ok := pages[ref]
		rect, flags := f.Rect(f.Dict(widget)["Rect"]), f.Int(f.Dict(widget)["F"])
		if ok {
			set(ref, "V", signature) // Poppler looks for it on the widget alone.
		}
		if !ok || rect.Empty() {
			continue
		}
		if paint == nil {
			paint = f.painter(update, image)
		}
		box := page.toArea(rect)
		x, y := box.centre()
		width := min(box.width, box.height/image.aspect())
		set(ref, "AP", paint.appearance(mark{page, box, centredAt(x, y, width, width*image.aspect())}))
		if flags&(flagHidden|flagNoView|flagPrint) == 0 {
			set(ref, "F", pdf.Int(flags|flagPrint))
		}
	}
	f.declareSignatures(update)
}

// addField puts a signature into a new field, with a widget for each mark. With no marks it has one
// of no size.
func (f *file) addField(update *pdf.Update, name string, signature pdf.Ref, marks []mark, image *Image) error {
	var paint *painter
	if len(marks) > 0 {
		paint = f.painter(update, image)
	} else {
		first, err := f.sheets([]int{1})
		if err != nil {
			return err
		}
		marks = []mark{{page: first[0]}}
	}
	field := pdf.Dict{"FT": pdf.Name("Sig"), "T": pdf.Text(name), "V": signature}
	fieldRef := update.Add(field)
	var kids pdf.Array
	for _, m := range marks {
		widget, ref := field, fieldRef
		if len(marks) > 1 {
			// Poppler looks for the value on the widget alone.
			widget = pdf.Dict{"Parent": fieldRef, "V": signature}
			ref = update.Add(widget)
			kids = append(kids, ref)
			field["Kids"] = kids
		}
		widget["Type"], widget["Subtype"], widget["F"] = pdf.Name("Annot"), pdf.Name("Widget"), pdf.Int(flagPrint|flagLocked)
		widget["P"], widget["Rect"] = m.page.Ref, pdf.Rect{}.Array()
		if paint != nil {
			widget["Rect"], widget["AP"] = m.page.toRect(m.box).Array(), paint.appearance(m)
		}
		f.annotate(update, m.page, ref)
	}
	update.Extend(f.root(), []pdf.Name{"AcroForm", "Fields"}, fieldRef)
	f.declareSignatures(update)
	return nil
}

// annotate gives the page an array of its own, since several pages may share one.
func (f *file) annotate(update *pdf.Update, page sheet, widget pdf.Ref) {
	dict, _ := update.Resolve(page.Ref).(pdf.Dict)
	annotations, _ := update.Resolve(dict["Annots"]).(pdf.Array)
	dict = dict.Clone()
	dict["Annots"] = append(slices.Clip(annotations), widget)
	update.Set(page.Ref, dict)
}

// declareSignatures tells viewers that the file is signed, and must be saved by appending.
func (f *file) declareSignatures(update *pdf.Update) {
	update.Edit(f.root(), []pdf.Name{"AcroForm", "SigFlags"}, func(pdf.Object) pdf.Object { return pdf.Int(3) })
	if f.Resolve(f.Dict(f.Catalog()["AcroForm"])["NeedAppearances"]) == pdf.Bool(true) {
		f.stopRedrawing(update)
	}
}

// stopRedrawing withdraws a form's request that viewers redraw every field, which would wipe out
// the seal. Fields that need it lose their appearances instead, so that viewers still redraw those.
// A signed file that has such fields stays as it is, since they are part of what was signed.
func (f *file) stopRedrawing(update *pdf.Update) {
	for _, field := range f.fields {
		for _, widget := range field.Widgets {
			ref, ok := widget.(pdf.Ref)
			if dict := f.Dict(widget); ok && dict["AP"] != nil && f.needsRedrawing(field, dict) {
				if len(f.signatures) > 0 {
					return
				}
				dict = dict.Clone()
				delete(dict, "AP")
				update.Set(ref, dict)
			}
		}
	}
	update.Edit(f.root(), []pdf.Name{"AcroForm", "NeedAppearances"}, func(pdf.Object) pdf.Object { return pdf.Bool(false) })
}

// needsRedrawing reports whether a widget may show an old value, or has only a stand-in for a tick.
func (f *file) needsRedrawing(field pdf.Field, widget pdf.Dict) bool {
	states := f.Dict(f.Dict(widget["AP"])["N"])
	return field.Type == "Tx" || field.Type == "Ch" || field.Type == "Btn" && states["Yes"] != nil && f.Stream(states["Yes"]) == nil
}
