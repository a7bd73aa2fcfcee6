package pades

import (
	"bytes"
	"fmt"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// painter writes the appearances of one seal's marks.
type painter struct {
	update    *pdf.Update
	resources pdf.Dict
	// forms holds the appearances written so far, by their content.
	forms map[string]pdf.Ref
}

const imageName = "Seal"

func (f *file) painter(update *pdf.Update, image *Image) *painter {
	state := pdf.Dict{"Type": pdf.Name("ExtGState")}
	if image.mask == nil {
		// The paper around a scanned seal must not hide the text below it.
		state["BM"] = pdf.Name("Multiply")
	}
	return &painter{update: update, forms: map[string]pdf.Ref{}, resources: pdf.Dict{
		"XObject":   pdf.Dict{imageName: f.embed(update, image)},
		"ExtGState": pdf.Dict{"Ink": state},
	}}
}

// embed returns the image that an earlier seal embedded, or else adds it.
func (f *file) embed(update *pdf.Update, image *Image) pdf.Ref {
	tried := map[pdf.Ref]bool{}
	for _, s := range f.signatures {
		form := f.Stream(f.Dict(f.Dict(s.field.Widgets[0])["AP"])["N"])
		if form == nil {
			continue
		}
		ref, _ := f.Dict(f.Dict(form.Dict["Resources"])["XObject"])[imageName].(pdf.Ref)
		if !tried[ref] && f.holds(ref, image.pixels, image.mask) {
			return ref
		}
		tried[ref] = true
	}
	pixels := &pdf.Stream{Dict: image.pixels.Dict.Clone(), Data: image.pixels.Data}
	if image.mask != nil {
		pixels.Dict["SMask"] = update.Add(image.mask)
	}
	return update.Add(pixels)
}

// holds compares every byte, so that a file cannot pass off another picture as the seal.
func (f *file) holds(object pdf.Object, pixels, mask *pdf.Stream) bool {
	stream := f.Stream(object)
	if stream == nil {
		return false
	}
	dict := stream.Dict.Clone()
	delete(dict, "Length")
	if mask != nil {
		delete(dict, "SMask")
	}
	return pdf.Equal(dict, pixels.Dict) && bytes.Equal(f.Encoded(stream), pixels.Data) &&
		(mask == nil || f.holds(stream.Dict["SMask"], mask, nil))
}

// appearance returns the AP entry of a mark's widget. The image is turned against the page's
// rotation, so that it is upright as displayed.
func (p *painter) appearance(m mark) pdf.Dict {
	box, picture := m.page.toRect(m.box), m.page.toRect(m.picture)
	x, y, w, h := picture.Left-box.Left, picture.Bottom-box.Bottom, picture.Width(), picture.Height()
	matrix := map[int][]float64{
		0:   {w, 0, 0, h, x, y},
		90:  {0, h, -w, 0, x + w, y},
		180: {-w, 0, 0, -h, x + w, y + h},
		270: {0, -h, w, 0, x, y + h},
	}[m.page.Rotate]
	content := fmt.Appendf(nil, "q 0 0 %s %s re W n /Ink gs", pdf.Number(box.Width()), pdf.Number(box.Height()))
	for _, value := range matrix {
		content = pdf.Append(append(content, ' '), pdf.Number(value))
	}
	content = append(content, " cm /"+imageName+" Do Q"...)
	form, ok := p.forms[string(content)]
	if !ok {
		form = p.update.Add(&pdf.Stream{Data: content, Dict: pdf.Dict{
			"Type": pdf.Name("XObject"), "Subtype": pdf.Name("Form"),
			"BBox": pdf.Numbers(0, 0, box.Width(), box.Height()), "Resources": p.resources,
		}})
		p.forms[string(content)] = form
	}
	return pdf.Dict{"N": form}
}
