package inbox_test

import (
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/internal/userdb/usertest"
	"github.com/orbit-tasks/orbit/orbittest"
)

// The example's tests are here so that its own module needs only the SDK and the driver.
const exampleDir = "../examples/result-inbox"

var buildExample = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "result-inbox-")
	if err != nil {
		return "", err
	}
	testdb.AtExit(func() { _ = os.RemoveAll(dir) })
	program := filepath.Join(dir, "result-inbox")
	build := exec.Command("go", "build", "-C", exampleDir, "-race=false", "-buildvcs=false", "-o", program)
	build.Env = append(os.Environ(), "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return program, nil
})

// example is the program result-inbox, with a MySQL database and a node.
type example struct {
	t            *testing.T
	program, dsn string
	db           *usertest.DB
	node         *orbittest.Node
}

func startExample(t *testing.T) *example {
	t.Helper()
	database := testdb.New(t, testdb.MySQL)
	program, err := buildExample()
	must(t, err)
	address, err := url.Parse(database.URL)
	must(t, err)
	return &example{t, program, fmt.Sprintf("root@tcp(%s)%s", address.Host, address.Path), usertest.Usual(t, database), orbittest.Start(t)}
}

func (e *example) start(orbitURL string, args ...string) *faults.Process {
	return faults.Start(e.t, e.program, args, []string{"RESULT_INBOX_DSN=" + e.dsn, "ORBIT_URL=" + orbitURL, "ORBIT_TOKEN=" + e.node.Token})
}

func (e *example) run(args ...string) string {
	e.t.Helper()
	process := e.start(e.node.URL, args...)
	if status := process.Wait(); status != 0 {
		e.t.Fatalf("%q exited with %d", args, status)
	}
	return process.Output()
}

func (e *example) expectFailure(message string, args ...string) {
	e.t.Helper()
	if process := e.start(e.node.URL, args...); process.Wait() == 0 || !strings.Contains(process.Output(), message) {
		e.t.Errorf("%q did not fail with %q", args, message)
	}
}

func (e *example) subscribe(update orbit.SubscriptionUpdate) *orbit.Subscription {
	e.t.Helper()
	subscription := e.node.Client.Queue("billing").Subscription("results")
	_, err := subscription.Configure(e.t.Context(), update)
	must(e.t, err)
	return subscription
}

// finishTask makes a task of the queue "billing" succeed with a result.
func finishTask(t *testing.T, node *orbittest.Node, result string) {
	t.Helper()
	billing := node.Client.Queue("billing")
	_, err := billing.Submit(t.Context(), "charge", nil, orbit.BusinessKey("订单-7"))
	must(t, err)
	leases, err := billing.Claim(t.Context(), orbit.Claim{})
	must(t, err)
	_, err = node.Client.Complete(t.Context(), orbit.Completion{Receipt: leases[0].Receipt, Result: json.RawMessage(result)})
	must(t, err)
}

func awaitDrained(t *testing.T, subscription *orbit.Subscription) {
	t.Helper()
	faults.Eventually(t, "every event to be acknowledged", func() bool {
		info, err := subscription.Info(context.Background())
		return err == nil && info.Acked > 0 && info.Pending+info.Dead == 0
	})
}

// committed waits for a consumer to log an attempt, and returns its ids.
func committed(t *testing.T, consumer *faults.Process, attempt int) (eventID, deliveryID string) {
	t.Helper()
	consumer.AwaitOutput(fmt.Sprint("attempt=", attempt))
	ids := regexp.MustCompile(`committed event=(\S+) delivery=(\S+)`).FindStringSubmatch(consumer.Output())
	return ids[1], ids[2]
}

func TestExampleDemo(t *testing.T) {
	t.Parallel()
	e := startExample(t)
	e.expectFailure("result-inbox init", "demo")
	e.run("init")
	story := regexp.MustCompile(`(?s)attempt 1: applied.*attempt 2: duplicate.*applied_events=1.*state=acked attempts=2 pending=0.*paused=true`)
	for range 2 {
		if output := e.run("demo"); !story.MatchString(output) {
			t.Error(output)
		}
	}
	e.db.Expect("task_results WHERE applied_events = 1 AND result LIKE '%9007199254740993%'", 2)
	info, err := e.node.Client.Queue("result-inbox-demo").Subscription("demo").Info(t.Context())
	if must(t, err); !info.Paused || info.Pending != 0 {
		t.Errorf("%+v", info)
	}
}

func TestExampleConsumes(t *testing.T) {
	t.Parallel()
	e := startExample(t)
	e.run("init")
	e.expectFailure("orbit subscriptions", "consume")
	subscription := e.subscribe(orbit.SubscriptionUpdate{})
	e.expectFailure("orbit subscriptions", "consume", "-queue", "mail")
	consumer := e.start(e.node.URL, "consume")
	finishTask(t, e.node, `{"html":"<b>&"}`)
	awaitDrained(t, subscription)
	finishTask(t, e.node, `null`)
	awaitDrained(t, subscription)
	if status := consumer.Terminate(); status != 0 {
		t.Errorf("exit status %d", status)
	}
	e.run("init")
	e.db.Expect("task_results WHERE state = 'succeeded' AND business_key = '订单-7' AND applied_events = 1", 2)
	e.db.Expect(`task_results WHERE result = '{"html":"<b>&"}'`, 1)
}

func TestExampleInitMakesItsDatabaseAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	e := startExample(t)
	e.db.Do("CREATE TABLE task_results (mine INT)", "INSERT INTO task_results VALUES (7)")
	e.expectFailure("left alone", "init")
	e.db.Expect("task_results WHERE mine = 7", 1)
	e.dsn += "_new"
	e.run("init")
	e.db.Expect("information_schema.tables WHERE table_schema = CONCAT(DATABASE(), '_new')", 4)
}

var chineseAndEnglish = regexp.MustCompile(`(?s)\p{Han}.* / .*[A-Za-z]{3}`)

func TestExampleIsCommentedInTwoLanguagesAndHasNoForeignKeys(t *testing.T) {
	t.Parallel()
	e := startExample(t)
	e.run("init")
	rows, err := e.db.Query(`SELECT CONCAT(table_name, '.', column_name), column_comment FROM information_schema.columns WHERE table_schema = DATABASE()
		UNION ALL SELECT table_name, table_comment FROM information_schema.tables WHERE table_schema = DATABASE()`)
	must(t, err)
	defer func() { _ = rows.Close() }()
	comments := map[string]string{}
	for rows.Next() {
		var name, comment string
		must(t, rows.Scan(&name, &comment))
		comments[name] = comment
	}
	must(t, rows.Err())

	sources, err := filepath.Glob(exampleDir + "/*.go")
	must(t, err)
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.ParseComments)
		must(t, err)
		for node := range ast.Preorder(file) {
			if record, ok := node.(*ast.StructType); ok {
				for _, field := range record.Fields.List {
					comments["field "+field.Names[0].Name] = field.Comment.Text()
				}
			}
		}
	}
	for _, name := range []string{"task_results", "task_results.applied_events", "orbit_inbox_events.digest", "field AppliedEvents"} {
		if comments[name] == "" {
			t.Errorf("%s is missing", name)
		}
	}
	for name, comment := range comments {
		if !chineseAndEnglish.MatchString(comment) {
			t.Errorf("%s has the comment %q", name, comment)
		}
	}
	e.db.Expect("information_schema.table_constraints WHERE table_schema = DATABASE() AND constraint_type = 'FOREIGN KEY'", 0)
	e.db.Expect("information_schema.table_constraints WHERE table_schema = DATABASE() AND constraint_type = 'PRIMARY KEY'", 4)
}
