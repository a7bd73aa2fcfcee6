// Package webtest drives Chromium through the pages of a test's own server, and checks translations.
package webtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/orbit-tasks/orbit/internal/testdb"
)

// patience is generous because the machine may be busy.
const patience = 90 * time.Second

// Browser is one tab. A step that fails ends the test. Selectors are CSS.
type Browser struct {
	t    testing.TB
	ctx  context.Context
	site string

	mu         sync.Mutex
	complaints []string
}

// Start opens Chromium for the site at a URL on 127.0.0.1; it can reach no other host. The test
// fails if a script throws or a page breaks its content policy.
func Start(t testing.TB, site string) *Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		testdb.Skip(t, "chromium is not installed")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1360, 900), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("accept-lang", "en"), chromedp.Flag("hide-scrollbars", true),
		// Unseen parts of the window would take a process of their own.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	b := &Browser{t: t, ctx: ctx, site: site}
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		release()
		listening.Wait()
		for _, complaint := range b.Complaints() {
			t.Errorf("the browser complained: %s", complaint)
		}
	})
	// The browser lives as long as the context of its first call, so this one has no timeout.
	b.check("start", chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if text := message.String(); message.IsException() || strings.Contains(text, "Content Security Policy") {
				b.mu.Lock()
				b.complaints = append(b.complaints, text)
				b.mu.Unlock()
			}
		}
	})
	return b
}

// Complaints returns the exceptions and breaches of the content policy so far, and forgets them.
func (b *Browser) Complaints() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints := b.complaints
	b.complaints = nil
	return complaints
}

func (b *Browser) check(step string, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%s: %v", step, err)
	}
}

// Run performs any action and returns its value.
func (b *Browser) Run[T any](step string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	b.check(step, err)
	return value
}

// Eval returns the value of a JavaScript expression.
func (b *Browser) Eval[T any](expression string) T {
	b.t.Helper()
	return b.Run(expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// load performs an action that leads to another page, and returns that page's status.
func (b *Browser) load(step string, action chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	b.check(step, err)
	return int(response.Status)
}

// Open goes to a path of the site, and returns the status.
func (b *Browser) Open(path string) int {
	b.t.Helper()
	return int(b.Run("open "+path, chromedp.NavigateResponse(b.site+path)).Status)
}

// Follow clicks a link or button, waits for the page that it leads to, and returns the status.
func (b *Browser) Follow(selector string) int {
	b.t.Helper()
	return b.load("follow "+selector, b.click(selector))
}

// Click clicks something that stays on the page.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Run("click "+selector, b.click(selector))
}

// click finds and clicks in one step, so that a live refresh cannot come between.
func (b *Browser) click(selector string) chromedp.Action[chromedp.Void] {
	b.t.Helper()
	if !b.Eval[bool](fmt.Sprintf("document.querySelector(%q)?.checkVisibility() ?? false", selector)) {
		b.t.Fatalf("nothing visible matches %s on %s:\n%s", selector, b.Path(), b.Text("body"))
	}
	return chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).click()", selector))
}

// Fill sets the value of a field.
func (b *Browser) Fill(selector, value string) {
	b.t.Helper()
	b.Eval[string](fmt.Sprintf("document.querySelector(%q).value = %q", selector, value))
}

// Press types keys, such as text or kb.Tab, wherever the focus is.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	b.Run("press keys", chromedp.KeyEvent(keys))
}

// Enter presses the Enter key, waits for the page that it leads to, and returns the status.
func (b *Browser) Enter() int {
	b.t.Helper()
	return b.load("press Enter", chromedp.KeyEvent("\r"))
}

// SignIn signs in through the form, and lands on the first page.
func (b *Browser) SignIn(token string) {
	b.t.Helper()
	b.Open("/sign-in")
	b.Fill("[name=token]", token)
	b.Follow("main button")
}

// Path returns the current path and query.
func (b *Browser) Path() string {
	b.t.Helper()
	return b.Eval[string]("location.pathname + location.search")
}

// Text returns the visible text of every match, a line or more for each.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return b.Eval[string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector))
}

// Count returns how many elements match.
func (b *Browser) Count(selector string) int {
	b.t.Helper()
	return b.Eval[int](fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// Await waits until the matches of a selector show a text.
func (b *Browser) Await(selector, text string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(b.Text(selector), text); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s on %s never showed %q:\n%s", selector, b.Path(), text, b.Text("body"))
		}
	}
}

// Shows checks that the matches of a selector show each of the texts now.
func (b *Browser) Shows(selector string, texts ...string) {
	b.t.Helper()
	shown := b.Text(selector)
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Errorf("%s on %s does not show %q:\n%s", selector, b.Path(), text, b.Text("main"))
		}
	}
}

// Screenshot saves the whole page as NAME.png in the directory ORBIT_TEST_SCREENSHOTS, if that is set.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	if directory := os.Getenv("ORBIT_TEST_SCREENSHOTS"); directory != "" {
		b.check("screenshot", os.WriteFile(filepath.Join(directory, name+".png"), b.Run("screenshot", chromedp.FullScreenshot(100)), 0o644))
	}
}
