package sealing

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

const (
	// sheetsShown is how many pages of a PDF are on one web page.
	sheetsShown  = 20
	previewWidth = 1200
)

// documentView is a document as its page shows it.
type documentView struct {
	seal.Summary
	// Info is nil if the file cannot be read, and Evidence if it cannot be verified.
	Info      *pades.Info
	Evidence  *seal.Evidence
	Revisions []seal.RevisionEvidence
	Sheets    []sheet
	// Earlier and Later are the first pages of the neighbouring views, or 0.
	Earlier, Later int
	Identities     []seal.Identity
	// Unlock is the PDF's password, encrypted for this credential.
	Unlock    string
	RequestID string
	// Typed is the form that was refused, if one was.
	Typed url.Values
}

// sheet is a page of a PDF.
type sheet struct {
	pades.PageSize
	Number int
	// These are the preview's size, so that the layout stands before it loads.
	PixelWidth, PixelHeight int
}

func formRevision(v *visit) (*int, error) {
	if v.Form.Get("revision") == "" {
		return nil, nil
	}
	revision, err := strconv.Atoi(v.Form.Get("revision"))
	if err != nil {
		return nil, orbit.CodeInvalid.Errorf("revision must be a whole number")
	}
	return &revision, nil
}

func formPassword(v *visit) (string, error) {
	if v.Form.Get("unlock") == "" {
		return "", nil
	}
	encrypted, _ := linkText.DecodeString(v.Form.Get("unlock")) // What is left fails to decrypt.
	password, err := v.Who.space.decryptPassword(encrypted, v.Form.Get("id"), v.Who.Name)
	if err != nil {
		return "", orbit.CodeForbidden.Errorf("%s", v.T("This address was unlocked for someone else. Open the document from the list."))
	}
	return password, nil
}

func documentPath(id, unlock string, more ...string) string {
	query := url.Values{"id": {id}}
	if unlock != "" {
		query.Set("unlock", unlock)
	}
	for pair := range slices.Chunk(more, 2) {
		query.Set(pair[0], pair[1])
	}
	return "/document?" + query.Encode()
}

func showDocument(v *visit) error {
	ctx, p := v.Context(), v.Who.space
	password, err := formPassword(v)
	if err != nil {
		return err
	}
	file, err := p.openDocument(ctx, v.Form.Get("id"))
	if err != nil {
		return err
	}
	defer file.Close()
	view := &documentView{Summary: file.summary, Unlock: v.Form.Get("unlock"), RequestID: orbit.NewIdempotencyKey(), Typed: v.PostForm}
	if view.Identities, err = p.identities(ctx); err != nil {
		return err
	}
	view.Identities = slices.DeleteFunc(view.Identities, func(identity seal.Identity) bool { return mayUse(&identity, v.Who.Name) != nil })
	if view.Info, err = pades.Inspect(ctx, file, file.Size(), password); err == nil && !view.Info.NeedsPassword {
		from, _ := strconv.Atoi(v.Form.Get("from")) // Anything else is the start.
		view.showSheets(from)
		view.Evidence, err = p.node.verify(ctx, file, password)
	}
	if err != nil {
		complain(v, err)
	}
	for i, revision := range slices.Backward(file.revisions) {
		shown := seal.RevisionEvidence{Revision: revision}
		if view.Evidence != nil {
			shown = view.Evidence.Revisions[i]
		}
		view.Revisions = append(view.Revisions, shown)
	}
	return v.Render("document", view)
}

// showSheets chooses the pages around one.
func (d *documentView) showSheets(page int) {
	pages := d.Info.Pages
	first := max(0, min(page, len(pages))-1) / sheetsShown * sheetsShown
	for i, size := range pages[first:min(first+sheetsShown, len(pages))] {
		d.Sheets = append(d.Sheets, sheet{size, first + i + 1, previewWidth, int(previewWidth * size.Height / max(size.Width, 1))})
	}
	if first > 0 {
		d.Earlier = first - sheetsShown + 1
	}
	if first+sheetsShown < len(pages) {
		d.Later = first + sheetsShown + 1
	}
}

func unlockDocument(v *visit) error {
	ctx, p, id, password := v.Context(), v.Who.space, v.Form.Get("id"), v.PostForm.Get("password")
	file, err := p.openDocument(ctx, id)
	if err != nil {
		return err
	}
	defer file.Close()
	_, wrong := pades.Inspect(ctx, file, file.Size(), password)
	encrypted, err := p.encryptPassword(password, id, v.Who.Name)
	if err := cmp.Or(wrong, err); err != nil {
		complain(v, err)
		return showDocument(v)
	}
	return v.Redirect(documentPath(id, linkText.EncodeToString(encrypted)), "")
}

func servePreview(v *visit) error {
	ctx, p, id := v.Context(), v.Who.space, v.Form.Get("id")
	wanted, errRevision := formRevision(v)
	password, errPassword := formPassword(v)
	if err := cmp.Or(errRevision, errPassword); err != nil {
		return err
	}
	state, revision, err := p.revision(ctx, id, wanted)
	if err != nil {
		return err
	}
	file, err := p.assemble(ctx, id, state, revision)
	if err != nil {
		return err
	}
	defer file.Close()
	page, _ := strconv.Atoi(v.Form.Get("page")) // Anything else is the first.
	png, err := pades.RenderPage(ctx, file, file.Size(), pades.RenderOptions{Page: page, Width: previewWidth, Password: password})
	if err == nil {
		v.Writer.Header().Set("Content-Type", "image/png")
		_, _ = v.Writer.Write(png)
	}
	return err
}
