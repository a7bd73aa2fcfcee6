package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/web/webtest"
)

const goodToken = "orb_GOOD"

// shop is a site with one page and one form.
type shop struct {
	http.ServeMux
	revoked atomic.Bool
	orders  atomic.Int64
}

func newShop(secret string) *shop {
	s := &shop{}
	site := New(&s.ServeMux, Config[string]{
		Name: "Shop",
		Files: fstest.MapFS{
			"zh.json":        {Data: []byte(`{"%d order|%d orders": "%d 个订单"}`)},
			"parts/nav.html": {Data: []byte(`{{define "account"}}{{.Who}}{{end}}`)},
			"pages/home.html": {Data: []byte(`{{define "title"}}Home{{end}}{{define "main"}}<h1 id="orders" data-live>{{t "%d order|%d orders" .Data}}</h1>
				<form method="post" action="/order">{{template "csrf" .}}<button>Order</button></form>{{end}}`)},
		},
		Secret: func(context.Context) (string, error) { return secret, nil },
		Authenticate: func(_ *http.Request, token string) (string, error) {
			if token != goodToken || s.revoked.Load() {
				return "", orbit.ErrUnauthenticated
			}
			return "clerk", nil
		},
		Explain: func(_ *http.Request, err error) *orbit.Error {
			if refusal, ok := errors.AsType[*orbit.Error](err); ok {
				return refusal
			}
			return orbit.CodeUnavailable.Errorf("%v", err)
		},
	})
	site.Handle("GET /{$}", func(v *Visit[string]) error { return v.Render("home", s.orders.Load()) })
	site.Handle("POST /order", func(v *Visit[string]) error {
		s.orders.Add(1)
		return v.Redirect("/", "Ordered.")
	})
	return s
}

// send posts a form, or gets the page if there is none. Headers come as names and values.
func (s *shop) send(target string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	method, body := http.MethodGet, io.Reader(nil)
	if form != nil {
		method, body = http.MethodPost, strings.NewReader(form.Encode())
		headers = append(headers, "Content-Type", "application/x-www-form-urlencoded")
	}
	request, reply := httptest.NewRequest(method, target, body), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	s.ServeHTTP(reply, request)
	return reply
}

func (s *shop) signIn() (cookie, csrf string) {
	cookie, _, _ = strings.Cut(s.send("/sign-in", url.Values{"token": {goodToken}}).Header().Get("Set-Cookie"), ";")
	return cookie, regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(s.send("/", nil, "Cookie", cookie).Body.String())[1]
}

func TestTranslations(t *testing.T) { webtest.CheckTranslations(t) }

func TestSessionCookie(t *testing.T) {
	s, form := newShop("secret"), url.Values{"token": {" " + goodToken + "\n"}}
	for name, c := range map[string]struct {
		reply  *httptest.ResponseRecorder
		secure bool
	}{
		"plain":          {s.send("/sign-in", form), false},
		"TLS":            {s.send("https://example.com/sign-in", form), true},
		"behind a proxy": {s.send("/sign-in", form, "Origin", "https://example.com"), true},
	} {
		cookie, err := http.ParseSetCookie(c.reply.Header().Get("Set-Cookie"))
		if err != nil || cookie.Secure != c.secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, goodToken) {
			t.Errorf("%s: cookie %v, %v", name, cookie, err)
		}
	}
}

func TestSessionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop("secret")
		cookie, _ := s.signIn()
		expect := func(when string, s *shop, cookie string, status int) {
			if got := s.send("/", nil, "Cookie", cookie).Code; got != status {
				t.Errorf("%s: status %d, want %d", when, got, status)
			}
		}
		expect("on another node", newShop("secret"), cookie, http.StatusOK)
		expect("on another cluster", newShop("other"), cookie, http.StatusSeeOther)
		expect("cut short", s, cookie[:len(cookie)-2], http.StatusSeeOther)
		s.revoked.Store(true)
		expect("revoked", s, cookie, http.StatusSeeOther)
		s.revoked.Store(false)
		time.Sleep(sessionLife - time.Second)
		expect("near its end", s, cookie, http.StatusOK)
		time.Sleep(2 * time.Second)
		expect("expired", s, cookie, http.StatusSeeOther)
	})
}

func TestForgedFormsAreRefused(t *testing.T) {
	s := newShop("secret")
	cookie, csrf := s.signIn()
	_, another := s.signIn()
	for name, reply := range map[string]*httptest.ResponseRecorder{
		"no token":                s.send("/order", url.Values{}, "Cookie", cookie),
		"another session's token": s.send("/order", url.Values{"csrf": {another}}, "Cookie", cookie),
		"another port":            s.send("/order", url.Values{"csrf": {csrf}}, "Cookie", cookie, "Sec-Fetch-Site", "same-site"),
		"another origin":          s.send("/order", url.Values{"csrf": {csrf}}, "Cookie", cookie, "Origin", "https://elsewhere.example"),
		"a sign-in from outside":  s.send("/sign-in", url.Values{"token": {goodToken}}, "Sec-Fetch-Site", "cross-site"),
	} {
		if reply.Code != http.StatusForbidden {
			t.Errorf("%s: status %d", name, reply.Code)
		}
	}
	if got := s.send("/order", url.Values{"csrf": {csrf}, "note": {strings.Repeat("x", maxFormBytes)}}, "Cookie", cookie).Code; got != http.StatusRequestEntityTooLarge {
		t.Errorf("an oversized form: status %d", got)
	}
	if s.send("/order", url.Values{"csrf": {csrf}}, "Cookie", cookie); s.orders.Load() != 1 {
		t.Errorf("%d orders, want only the honest one", s.orders.Load())
	}
}

func TestSignInStaysOnTheSite(t *testing.T) {
	s := newShop("secret")
	for next, want := range map[string]string{
		"/tasks?state=failed": "/tasks?state=failed", "": "/", "https://elsewhere.example": "/",
		"//elsewhere.example": "/", `/\elsewhere.example`: "/", "/\t/elsewhere.example": "/",
	} {
		if got := s.send("/sign-in", url.Values{"token": {goodToken}, "next": {next}}).Header().Get("Location"); got != want {
			t.Errorf("next %q led to %q, want %q", next, got, want)
		}
	}
}

func TestBrowserLanguage(t *testing.T) {
	s := newShop("secret")
	for accepted, want := range map[string]string{"zh-CN,zh;q=0.9,en;q=0.8": "zh-Hans", "de, zh;q=0.5": "zh-Hans", "en-US,zh;q=0.5": "en", "fr": "en"} {
		if page := s.send("/sign-in", nil, "Accept-Language", accepted).Body.String(); !strings.Contains(page, `<html lang="`+want) {
			t.Errorf("%q did not give %s", accepted, want)
		}
	}
}

func TestInChromium(t *testing.T) {
	s := newShop("secret")
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	b := webtest.Start(t, server.URL)
	b.SignIn("wrong")
	b.Shows("[role=alert]", "This token was not accepted")
	b.SignIn(goodToken)
	b.Follow("main button")
	b.Shows("main", "Ordered.", "1 order")
	s.orders.Add(1)
	b.Await("h1", "2 orders")

	b.Follow("[name=lang][value=zh]")
	b.Shows("h1", "2 个订单")
	if b.Count(".banner.good") != 0 {
		t.Error("the notice was shown twice")
	}
	background := func() string { return b.Eval[string]("getComputedStyle(document.body).backgroundColor") }
	light := background()
	if b.Follow("[name=theme][value=dark]"); background() == light {
		t.Errorf("the dark theme has the light background %s", light)
	}

	if b.Eval[bool](`document.head.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})); "ran" in window`) {
		t.Error("an inline script ran")
	}
	for deadline := time.Now().Add(time.Minute); len(b.Complaints()) == 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the breach of the content policy was not noticed")
		}
	}

	b.Follow(".account button")
	if b.Open("/"); !strings.HasPrefix(b.Path(), "/sign-in") {
		t.Errorf("signed out, and still at %s", b.Path())
	}
}
