package viewer

import (
	"errors"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// Text is the text of one page, in reading order.
type Text struct {
	doc    *Document
	handle references.FPDF_TEXTPAGE
	count  int
}

// WithText reads a page's text for the duration of a job.
func (d *Document) WithText(page int, job func(Text) error) error {
	loaded, err := d.engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: d.page(page)})
	if err != nil {
		return err
	}
	counted, err := d.engine.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return err
	}
	err = job(Text{d, loaded.TextPage, counted.Count})
	_, closeErr := d.engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	return errors.Join(err, closeErr)
}

// Plain returns all of the text in one step. Its positions are not those that Box takes.
func (t Text) Plain() (string, error) {
	if t.count <= 0 {
		return "", nil
	}
	text, err := t.doc.engine.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: t.handle, Count: t.count})
	if err != nil {
		return "", err
	}
	return text.Text, nil
}

// Characters returns the character at each position, or 0 where there is none.
func (t Text) Characters() ([]rune, error) {
	characters := make([]rune, t.count)
	for i := range characters {
		character, err := t.doc.engine.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: t.handle, Index: i})
		if err != nil {
			return nil, err
		}
		if characters[i] = rune(character.Unicode); i > 0 && utf16.IsSurrogate(characters[i-1]) {
			characters[i-1], characters[i] = utf16.DecodeRune(characters[i-1], characters[i]), 0
		}
	}
	return characters, nil
}

// Box returns the outline of a character, in the page's own coordinates.
func (t Text) Box(position int) (pdf.Rect, error) {
	box, err := t.doc.engine.FPDFText_GetCharBox(&requests.FPDFText_GetCharBox{TextPage: t.handle, Index: position})
	if err != nil {
		return pdf.Rect{}, err
	}
	return pdf.Spanning(box.Left, box.Bottom, box.Right, box.Top), nil
}
