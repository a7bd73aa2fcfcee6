package viewer

import (
	"errors"
	"math"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium/enums"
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

// WithText reads a page's text for the duration of a job. PDFium joins runs of text from left to
// right as displayed, so the page is first turned until most of its text is upright.
func (d *Document) WithText(page pdf.Page, job func(Text) error) error {
	var rotate int
	err := d.withText(page.Number, func(text Text) (err error) {
		if rotate, err = text.uprightRotation(page.Rotate); err != nil || rotate != page.Rotate {
			return err
		}
		return job(text)
	})
	if err != nil || rotate == page.Rotate {
		return err
	}
	turn := &requests.FPDFPage_SetRotation{Page: d.page(page.Number), Rotate: enums.FPDF_PAGE_ROTATION(rotate / 90)}
	if _, err := d.engine.FPDFPage_SetRotation(turn); err != nil {
		return err
	}
	return d.withText(page.Number, job)
}

func (d *Document) withText(page int, job func(Text) error) error {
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

// uprightRotation takes a vote among a few characters.
func (t Text) uprightRotation(current int) (int, error) {
	const voters = 7
	votes, winner := map[int]int{}, current
	for i := range min(voters, t.count) {
		angle, err := t.doc.engine.FPDFText_GetCharAngle(&requests.FPDFText_GetCharAngle{TextPage: t.handle, Index: i * t.count / min(voters, t.count)})
		if err != nil {
			return 0, err
		}
		rotate := (8 - int(math.Round(float64(angle.CharAngle)/(math.Pi/2)))) % 4 * 90
		if votes[rotate]++; votes[rotate] > votes[winner] {
			winner = rotate
		}
	}
	return winner, nil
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
