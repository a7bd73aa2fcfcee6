package sealing

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/web/webtest"
	"github.com/orbit-tasks/orbit/pades/sample"
)

func TestTranslations(t *testing.T) { webtest.CheckTranslations(t) }

// redCentre returns the middle of the red ink on a page, in millimetres, as pdftoppm draws it.
func redCentre(t *testing.T, pdf []byte, page int) (x, y float64) {
	draw := exec.CommandContext(t.Context(), "pdftoppm", "-png", "-r", "50.8", "-f", fmt.Sprint(page), "-l", fmt.Sprint(page), "-")
	draw.Stdin = bytes.NewReader(pdf)
	picture := must(png.Decode(bytes.NewReader(must(draw.Output()))))
	var ink image.Rectangle
	for row := range picture.Bounds().Dy() {
		for column := range picture.Bounds().Dx() {
			if r, g, _, _ := picture.At(column, row).RGBA(); r > g+0x4000 {
				ink = ink.Union(image.Rect(column, row, column+1, row+1))
			}
		}
	}
	return float64(ink.Min.X+ink.Max.X) / 4, float64(ink.Min.Y+ink.Max.Y) / 4
}

func TestPageInChromium(t *testing.T) {
	for _, program := range []string{"pdftoppm", "qpdf"} {
		if _, err := exec.LookPath(program); err != nil {
			testdb.Skip(t, program+" is not on PATH")
		}
	}
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	// A process of its own, since the race detector would take minutes over compiling the PDF renderer.
	node := faults.Serve(t, faults.Build(t, faults.Module+"/cmd/orbit-seal"), []string{"--data", dir},
		[]string{"ORBIT_ADMIN_TOKEN=" + adminToken, "ORBIT_SEAL_SECRET=" + testSecret})
	node.AwaitReady()
	w := &world{TB: t, url: node.URL, orbit: must(orbit.NewClient(node.URL, adminToken))}
	w.admin, w.queue = w.client(adminToken), w.orbit.Queue(DefaultQueue)
	b := webtest.Start(t, w.url)
	upload := func(id, name string, data []byte) int {
		w.ok(os.WriteFile(filepath.Join(dir, name), data, 0o600))
		b.Open("/")
		b.Fill("#upload [name=id]", id)
		b.Run("choose a file", chromedp.SetUploadFiles("#upload [name=file]", []string{filepath.Join(dir, name)}))
		return b.Follow("#upload button")
	}
	awaitPreview := func() {
		b.Eval[bool](`document.querySelector(".sheet img").decode().then(() => true)`)
	}
	pause := func(paused bool) { must(w.queue.Configure(ctx, orbit.QueueUpdate{Paused: &paused})) }

	b.SignIn(w.token("clerk", orbit.ScopeRead, orbit.ScopeSubmit))
	b.Shows("main", "No documents yet")
	upload("", "notes.pdf", []byte("plain text"))
	b.Shows("[role=alert]", "This is not a PDF file")
	const id = `2027/<b>采购</b> & "合同"`
	upload(id, "合同.pdf", contract)
	b.Shows("main", id, "The document is stored.", "Page 3 of 3")
	document := w.admin.Document(id)
	awaitPreview()

	b.Follow("#seal button")
	b.Shows("[role=alert]", "Click on a page")
	awaitPreview()
	at := b.Eval[[]float64](`(() => { const box = document.querySelector(".sheet").getBoundingClientRect(); return [box.left + box.width * 0.7, box.top + box.height * 0.55] })()`)
	b.Run("click the page", chromedp.MouseClickXY(at[0], at[1]))
	if b.Count(".mark") != 1 {
		t.Error("the click left no mark")
	}
	b.Screenshot("seal-placing")
	pause(true)
	b.Follow("#seal button")
	b.Shows("#progress", "Waiting for its turn")
	b.Screenshot("seal-progress")
	pause(false)
	awaitPage(t, b, "Sealed. This is revision 1.")
	b.Shows("#revisions", "Sealed as demo", "Valid", "clerk", "certificate not trusted")
	sealed := w.wantSeals(document, 1)
	if x, y := redCentre(t, sealed, 1); math.Abs(x-0.7*210) > 1.5 || math.Abs(y-0.55*297) > 1.5 {
		t.Errorf("the seal is at %.1f, %.1f mm, not where the click was", x, y)
	}
	if size := b.Eval[int](`fetch(document.querySelector("#download").href).then(r => r.blob()).then(b => b.size)`); size != len(sealed) {
		t.Errorf("the download has %d bytes of %d", size, len(sealed))
	}

	b.Follow("[name=lang][value=zh]")
	must(document.Seal(ctx, request("meanwhile")))
	b.Click("[name=mode][value=keyword]")
	b.Fill("[name=keyword]", "Sample supply agreement")
	b.Click("[name=edge]")
	b.Follow("#seal button")
	awaitPage(t, b, "文档在您打开后已有变动")
	b.Click("[name=mode][value=keyword]")
	b.Fill("[name=keyword]", sample.PartyB)
	if !b.Eval[bool](`document.querySelector("[name=edge]").checked`) {
		b.Click("[name=edge]")
	}
	b.Follow("#seal button")
	awaitPage(t, b, "盖章完成，当前为版本 3。")
	awaitPreview()
	b.Screenshot("seal-sealed-zh")
	b.Follow("[name=lang][value=en]")

	w.ok(os.WriteFile(filepath.Join(dir, "long.pdf"), sample.Contract(45), 0o600))
	upload("", "locked.pdf", must(exec.CommandContext(ctx, "qpdf", "--encrypt", "sesame", "owner", "256", "--", filepath.Join(dir, "long.pdf"), "-").Output()))
	b.Fill("[name=password]", "mistyped")
	b.Follow("#unlock button")
	b.Shows("[role=alert]", "The password is wrong")
	b.Fill("[name=password]", "sesame")
	b.Follow("#unlock button")
	b.Follow("#pager [rel=next]")
	b.Shows("figcaption", "Page 21 of 45", "Page 40 of 45")
	awaitPreview()
	b.Click("[name=mode][value=none]")
	b.Follow("#seal button")
	awaitPage(t, b, "Sealed. This is revision 1.")
	unlocked := b.Path()
	b.Open("/")
	b.Screenshot("seal-documents")

	b.Follow(".account button")
	b.SignIn(w.token("auditor", orbit.ScopeRead))
	if status := b.Open(unlocked); status != 403 || strings.Contains(unlocked, "sesame") {
		t.Errorf("another credential got %d for %s", status, unlocked)
	}
	b.Open(documentPath(id, ""))
	csrfless := b.Eval[int](`fetch("/seal", {method: "POST", body: new URLSearchParams({id: "locked.pdf"})}).then(r => r.status)`)
	if b.Count("#seal") != 0 || b.Count("#revisions li") != 4 || csrfless != 403 {
		t.Errorf("a reader is offered the form, or a form with no CSRF token got %d", csrfless)
	}
}

// awaitPage waits for a text on whichever page the browser is led to.
func awaitPage(t *testing.T, b *webtest.Browser, text string) {
	t.Helper()
	if b.Count("#progress") > 0 {
		b.Run("wait for the seal", chromedp.WaitReady("#revisions"))
	}
	b.Shows("main", text)
}
