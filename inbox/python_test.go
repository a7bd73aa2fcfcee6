package inbox_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/inbox"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/orbittest"
)

const pythonDir = "../examples/python-inbox"

func findPython(t *testing.T) string {
	t.Helper()
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import pymysql").Run() == nil {
			return python
		}
	}
	testdb.Skip(t, "the Python consumer needs python3 with pymysql")
	return ""
}

// applyLines applies each line of its input, an event in hexadecimal, and prints what became of it.
const applyLines = `
import sys, pymysql, inbox
from urllib.parse import urlsplit
url = urlsplit(sys.argv[1])
box = inbox.Inbox(pymysql.connect(host=url.hostname, port=url.port, user="root", database=url.path[1:]), "ledger", "billing")
for line in sys.stdin:
    try:
        event = inbox.read_event(inbox.parse(bytes.fromhex(line)))
        print(box.apply(event, lambda sql, e: sql.execute("INSERT INTO ledger VALUES (%s, %s)", (e.task_id.encode().hex(), e.version))))
    except inbox.Refused as error:
        print(error)
    except ValueError:
        print("the event is not valid")
`

func TestPythonAndGoShareOneInbox(t *testing.T) {
	python := findPython(t)
	testdb.Each(t, func(t *testing.T, database testdb.DB) {
		db, box := setUp(t, database)
		expect(t, box, orbit.Event{Raw: []byte(sample)}, inbox.Applied)
		_, err := box.Prune(t.Context(), epoch.Add(-time.Hour))
		must(t, err)

		var input strings.Builder
		var wants []string
		add := func(e orbit.Event, want string) {
			raw, err := e.MarshalJSON()
			must(t, err)
			fmt.Fprintf(&input, "%x\n", raw)
			wants = append(wants, want)
		}
		for _, v := range variants {
			if v.refusal == nil {
				add(orbit.Event{Raw: v.raw()}, "duplicate")
			} else {
				add(orbit.Event{Raw: v.raw()}, v.refusal.Error())
			}
		}
		ancient := event("ancient", "t2", 1)
		ancient.Time = epoch.Add(-2 * time.Hour)
		add(ancient, inbox.ErrPruned.Error())
		add(event("e2", "t1", 2), "superseded")
		add(event("e4", "t1", 4), "applied")
		add(event("rival", "t1", 4), inbox.ErrConflict.Error())
		add(event("e4", "other", 4), inbox.ErrConflict.Error())

		command := exec.Command(python, "-B", "-c", applyLines, database.URL)
		command.Dir, command.Stdin, command.Stderr = pythonDir, strings.NewReader(input.String()), t.Output()
		output, err := command.Output()
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		if err != nil || len(lines) != len(wants) {
			t.Fatalf("%v\n%s", err, output)
		}
		for i, want := range wants {
			if !strings.HasPrefix(lines[i], want) {
				t.Errorf("line %d: got %q, want %q", i, lines[i], want)
			}
		}
		expect(t, box, event("e2", "t1", 2), inbox.Duplicate)
		expect(t, box, event("e4", "t1", 4), inbox.Duplicate)
		db.Expect("ledger", 2)
	}, testdb.MySQL, testdb.MariaDB)
}

func TestPythonConsumerOutlastsALostCommitReplyAndAReplay(t *testing.T) {
	t.Parallel()
	python, database, node := findPython(t), testdb.New(t, testdb.MySQL), orbittest.Start(t)
	db, _ := setUp(t, database)
	subscription := node.Client.Queue("billing").Subscription("results")
	_, err := subscription.Configure(t.Context(), orbit.SubscriptionUpdate{})
	must(t, err)
	for _, result := range []string{sampleResult, `[ -0, 1E400, "\u2028\u007f\/" ]`, "null"} {
		finishTask(t, node, result)
	}
	proxy := faults.NewProxy(t, database.URL)
	trap := proxy.Arm(faults.DropReply, faults.CommitOf("INSERT INTO results"))
	consumer := faults.Start(t, python, []string{"-B", filepath.Join(pythonDir, "consumer.py"), "billing", "results"},
		[]string{"DATABASE_URL=" + proxy.URL, "ORBIT_URL=" + node.URL, "ORBIT_TOKEN=" + node.Token})
	trap.Await()
	consumer.AwaitOutput("duplicate")
	awaitDrained(t, subscription)
	_, err = subscription.Replay(t.Context(), time.Time{})
	must(t, err)
	faults.Eventually(t, "the replay", func() bool { return strings.Count(consumer.Output(), "duplicate") >= 4 })
	db.Expect("results", 3)
	db.Expect("results WHERE result LIKE '%9007199254740993%'", 1)

	journal, err := node.Client.Queue("billing").Events(t.Context(), orbit.EventQuery{})
	if must(t, err); len(journal.Events) != 3 {
		t.Fatalf("%d events", len(journal.Events))
	}
	for _, e := range journal.Events {
		expect(t, open(t, db, "results"), e, inbox.Duplicate)
	}
}
