package console_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
	"github.com/orbit-tasks/orbit/server"
)

// session is a visitor with cookies and no browser.
type session struct{ *http.Client }

func signIn(node *orbittest.Node, token string) session {
	visitor := session{&http.Client{Jar: must(cookiejar.New(nil))}}
	visitor.send(node.URL+"/sign-in", url.Values{"token": {token}})
	return visitor
}

// send posts a form, or gets the page if there is none.
func (s session) send(address string, form url.Values) (status int, page string) {
	var reply *http.Response
	var err error
	if form == nil {
		reply, err = s.Get(address)
	} else {
		reply, err = s.PostForm(address, form)
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = reply.Body.Close() }()
	return reply.StatusCode, string(must(io.ReadAll(reply.Body)))
}

var csrfField = regexp.MustCompile(`name="csrf" value="(\w+)"`)

func TestASessionWorksOnEveryNode(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		first, second := &scene{orbittest.StartWith(t, server.Config{DB: db.URL}), t}, orbittest.StartWith(t, server.Config{DB: db.URL})
		pages, visitor := first.furnish("charge"), signIn(first.Node, first.Token)
		for name, path := range pages {
			status, page := visitor.send(second.URL+path, nil)
			expect(t, name, status, http.StatusOK)
			lacks(t, page, `name="token"`, first.Token)
		}
		_, page := visitor.send(first.URL+"/queues/billing", nil)
		visitor.send(second.URL+"/queues/billing", url.Values{"csrf": {csrfField.FindStringSubmatch(page)[1]}, "paused": {"true"}})
		expect(t, "paused by one node's form on the other", must(first.Client.Queue("billing").Info(t.Context())).Paused, true)
	}, testdb.MySQL, testdb.MariaDB, testdb.Postgres)
}

func TestRightsAreThoseOfTheToken(t *testing.T) {
	s := newScene(t)
	pages := s.furnish("charge")
	must(s.Client.Queue("mail").Configure(t.Context(), orbit.QueueUpdate{}))
	reader := signIn(s.Node, s.credential("reader", nil, orbit.ScopeRead))
	mailer := signIn(s.Node, s.credential("mailer", []string{"mail"}, orbit.ScopeRead, orbit.ScopeManage))
	outsider := signIn(s.Node, must(s.Client.CreateCredential(t.Context(), "shop", orbit.CredentialRequest{Name: "outsider", Scopes: orbit.Scopes()})).Token)
	stranger := signIn(s.Node, "not a token")
	for name, path := range pages {
		status, page := reader.send(s.URL+path, nil)
		expect(t, name+" is refused to a reader", status == http.StatusForbidden, name == "audit" || name == "credentials" || name == "confirm")
		lacks(t, page, `<button name="action"`, `<button class="primary" name=`, `<button class="danger"`)
		for _, visitor := range []session{mailer, outsider, stranger} {
			_, page := visitor.send(s.URL+path, nil)
			lacks(t, page, "charge", "worker-1", ">ledger<", ">nightly<")
		}
		status, _ = outsider.send(s.URL+"/app/default"+path, nil)
		expect(t, name+" of another app", status, http.StatusForbidden)
	}

	_, page := reader.send(s.URL+"/queues/billing", nil)
	status, _ := reader.send(s.URL+"/queues/billing", url.Values{"csrf": {csrfField.FindStringSubmatch(page)[1]}, "paused": {"true"}})
	expect(t, "a reader's form", status, http.StatusForbidden)
	expect(t, "paused", must(s.Client.Queue("billing").Info(t.Context())).Paused, false)
}

func TestFormsNeedTheirTokenAndALiveCredential(t *testing.T) {
	s := newScene(t)
	task := s.submit("billing", orbit.TaskRequest{Type: "charge"})
	b := s.browser(s.credential("oncall", nil, orbit.ScopeRead, orbit.ScopeManage))
	expect(t, "cookies that a script can read", b.Eval[string]("document.cookie"), "")
	for field, status := range map[string]int{"csrf": http.StatusForbidden, "version": http.StatusBadRequest} {
		b.Open("/tasks/" + task.ID)
		// The reason keeps a refresh from restoring the field.
		b.Fill("#act [name=reason]", "by mistake")
		b.Fill("#act [name="+field+"]", "")
		expect(t, "a form with no "+field, b.Follow("#act button"), status)
	}

	b.Open("/review")
	if err := s.Client.DeleteCredential(t.Context(), orbit.DefaultApp, "oncall"); err != nil {
		t.Fatal(err)
	}
	b.Follow("nav a[href=tasks]")
	expect(t, "the page after a revocation", b.Path(), "/sign-in?next=%2Ftasks")
	expect(t, "the state", s.task(task.ID).State, orbit.StatePending)
}
