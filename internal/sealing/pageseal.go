package sealing

import (
	"cmp"
	"errors"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/seal"
)

// pageWait is how long the form waits before it shows the seal's progress.
const pageWait = 2 * time.Second

func sealFromPage(v *visit) error {
	var made *seal.Revision
	request, err := readSealForm(v)
	if err = cmp.Or(v.Who.Holds(orbit.ScopeSubmit), err); err == nil {
		made, err = v.Who.extend(v.Context(), seal.TaskSeal, v.Form.Get("id"), request, pageWait)
	}
	if pending, ok := errors.AsType[*underWay](err); ok {
		query := url.Values{"task": {pending.TaskID}, "unlock": {v.Form.Get("unlock")}, "from": {v.Form.Get("from")}}
		return v.Redirect("/progress?"+query.Encode(), "")
	}
	return showOutcome(v, made, err)
}

func showOutcome(v *visit, made *seal.Revision, err error) error {
	if err != nil {
		complain(v, err)
		return showDocument(v)
	}
	return v.Redirect(documentPath(made.Document, v.Form.Get("unlock"), "from", v.Form.Get("from")), v.T("Sealed. This is revision %d.", made.Revision))
}

// readSealForm always sets the expected revision: people sign what they see.
func readSealForm(v *visit) (request seal.Request, err error) {
	form := v.PostForm
	request.RequestID, request.Identity = form.Get("request_id"), form.Get("identity")
	if request.Password, err = formPassword(v); err != nil {
		return request, err
	}
	if request.ExpectedRevision, err = formRevision(v); request.ExpectedRevision == nil {
		return request, cmp.Or[error](err, orbit.CodeInvalid.Errorf("revision is required"))
	}
	number := func(name string) float64 {
		value, bad := strconv.ParseFloat(form.Get(name), 64)
		if bad != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			err = orbit.CodeInvalid.Errorf("%s", v.T("Click on a page where the seal goes, or fill in its page, position and width."))
		}
		return value
	}
	switch form.Get("mode") {
	case "point":
		at := seal.Placement{X: new(number("x")), Y: new(number("y")), Width: number("width"), Pages: "all"}
		if !form.Has("all_pages") {
			at.Pages = strconv.FormatFloat(number("page"), 'f', -1, 64)
		}
		request.Placements = append(request.Placements, at)
	case "keyword":
		request.Placements = append(request.Placements, seal.Placement{Keyword: &seal.Keyword{Text: strings.TrimSpace(form.Get("keyword")), Match: -1}, Width: number("width")})
	case "field":
		request.Placements = append(request.Placements, seal.Placement{Field: form.Get("field")})
	case "none":
	default:
		return request, orbit.CodeInvalid.Errorf("mode must be point, keyword, field or none")
	}
	if form.Has("edge") {
		request.Placements = append(request.Placements, seal.Placement{Edge: &seal.Edge{}, Width: number("width")})
	}
	return request, err
}

// showProgress follows a seal that takes a while, and leads on to its document when it has ended.
func showProgress(v *visit) error {
	p := v.Who.space
	task, err := p.client.Task(v.Context(), v.Form.Get("task"))
	// The node's token may reach queues that the visitor's does not.
	if errors.Is(err, orbit.ErrNotFound) || err == nil && (task.Queue != p.queue.Name() || task.Type != seal.TaskSeal) {
		return orbit.CodeNotFound.Errorf("there is no such seal")
	}
	if err != nil {
		return err
	}
	switch made, err := p.await[seal.Revision](v.Context(), task, 0); {
	case !task.State.Ended():
		return v.Render("progress", task)
	case err != nil && !v.Form.Has("id"):
		// A redirect is what makes the open page load again.
		return v.Redirect(v.URL.RequestURI()+"&id="+url.QueryEscape(task.SerialKey), "")
	default:
		return showOutcome(v, made, err)
	}
}
