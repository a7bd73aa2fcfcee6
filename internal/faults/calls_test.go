package faults_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"modernc.org/sqlite"

	"github.com/orbit-tasks/orbit/internal/blob"
	"github.com/orbit-tasks/orbit/internal/faults"
	"github.com/orbit-tasks/orbit/internal/faults/cluster"
	"github.com/orbit-tasks/orbit/internal/sealing"
	"github.com/orbit-tasks/orbit/internal/testdb"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
	"github.com/orbit-tasks/orbit/seal"
	"github.com/orbit-tasks/orbit/server"
)

func TestFailureOfEachSQLCallOfATasksLife(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		client, proxy := nodeBehindProxy(t, db)
		// The poll runs by the clock, and would shift the count from run to run.
		notThePoll := func(r *faults.Request) bool { return r.SQL != "" && !strings.Contains(r.SQL, "UNION ALL") }
		for _, effect := range []faults.Effect{faults.DropRequest, faults.DropReply} {
			n := 1
			for fired := true; fired; n++ {
				trap := proxy.Arm(effect, faults.Nth(n, notThePoll))
				life(t, client.Queue(fmt.Sprintf("effect-%d-call-%d", effect, n)), client, func(string) {})
				fired = trap.Disarm()
			}
			t.Logf("%s: each of %d calls", effect, n-2)
			expect(t, "a life having many calls", n > 20, true)
		}
	}, servers...)
}

// countdown fails one of a series of steps.
type countdown struct{ left atomic.Int64 }

func (c *countdown) step() error {
	if c.left.Add(-1) == 0 {
		return errors.New("a planned fault")
	}
	return nil
}

// failEach plays with the first step failing, then the second, and so on, until a play has too few steps.
func (c *countdown) failEach(t *testing.T, play func(name string)) {
	n := int64(0)
	for fired := true; fired; fired = c.left.Swap(0) <= 0 {
		n++
		c.left.Store(n)
		play(fmt.Sprint("step-", n))
	}
	t.Logf("each of %d steps", n-1)
	expect(t, "a life having many steps", n > 20, true)
}

// sqliteWrites counts the calls of planned_fault(), which SQL in this process can use.
var sqliteWrites countdown

func init() {
	sqlite.MustRegisterScalarFunction("planned_fault", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		return nil, sqliteWrites.step()
	})
}

// No proxy fits between a node and its SQLite file, so triggers fail each row's write, before it and after.
func TestFailureOfEachSQLiteWriteOfATasksLife(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx := t.Context()
		node := must(server.Start(ctx, server.Config{
			DataDir: db.Dir, Listen: "127.0.0.1:0", AdminToken: faults.AdminToken, Logger: slog.New(slog.DiscardHandler),
		}))(t)
		t.Cleanup(node.Close)
		file := db.Open(t)
		var triggers string
		check(t, file.QueryRowContext(ctx, `
			SELECT group_concat(format('CREATE TRIGGER %s_%s_%s %s %s ON %s BEGIN SELECT planned_fault(); END',
				name, moment.value, change.value, moment.value, change.value, name), ';')
			FROM pragma_table_list, json_each('["BEFORE", "AFTER"]') AS moment, json_each('["INSERT", "UPDATE", "DELETE"]') AS change
			WHERE name LIKE 'orbit%'`).Scan(&triggers))
		must(file.ExecContext(ctx, "BEGIN IMMEDIATE;"+triggers+";COMMIT"))(t)

		client := faults.Client(t, node.URL())
		sqliteWrites.failEach(t, func(name string) { life(t, client.Queue(name), client, func(string) {}) })
	}, testdb.SQLite)
}

// failingStore has a step before each call takes effect, and one after.
type failingStore struct {
	blob.Store
	countdown
}

func (s *failingStore) around(call func() error) error {
	if err := s.step(); err != nil {
		return err
	}
	return errors.Join(call(), s.step())
}

func (s *failingStore) Put(ctx context.Context, name string, content *io.SectionReader) error {
	return s.around(func() error { return s.Store.Put(ctx, name, content) })
}

func (s *failingStore) Move(ctx context.Context, from, to string) error {
	return s.around(func() error { return s.Store.Move(ctx, from, to) })
}

func (s *failingStore) Delete(ctx context.Context, name string) error {
	return s.around(func() error { return s.Store.Delete(ctx, name) })
}

// Open's second step breaks the object off.
func (s *failingStore) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := s.step(); err != nil {
		return nil, err
	}
	object, err := s.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := s.step(); err != nil {
		return struct {
			io.Reader
			io.Closer
		}{io.MultiReader(io.LimitReader(object, 10), iotest.ErrReader(err)), object}, nil
	}
	return object, nil
}

func (s *failingStore) List(ctx context.Context, folder string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		wanted := true
		err := s.around(func() error {
			s.Store.List(ctx, folder)(func(name string, err error) bool { wanted = yield(name, err); return wanted })
			return nil
		})
		if err != nil && wanted {
			yield("", err)
		}
	}
}

func TestFailureOfEachStoreCallOfADocumentsLife(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		ctx, store := t.Context(), &failingStore{Store: must(blob.Open(t.TempDir()))(t)}
		service := must(sealing.Connect(ctx, sealing.Config{
			OrbitURL: faults.StartNode(t, db).URL, Token: faults.AdminToken, Store: store, Logger: slog.New(slog.DiscardHandler),
		}))(t)
		t.Cleanup(service.Close)
		check(t, service.Start(ctx))
		front := httptest.NewServer(service.Handler(nil))
		t.Cleanup(front.Close)
		client := must(seal.NewClient(front.URL, faults.AdminToken, seal.GiveUpAfter(2*time.Minute)))(t)
		t.Cleanup(client.Close)

		contract := sample.Contract(1)
		store.failEach(t, func(name string) {
			document := client.Document(name)
			must(document.Upload(ctx, "contract.pdf", bytes.NewReader(contract), int64(len(contract))))(t)
			made := must(document.Seal(ctx, seal.Request{RequestID: "only"}))(t)
			file, err := cluster.Download(ctx, document)
			if err != nil {
				// A download that breaks off is the caller's to repeat.
				file = must(cluster.Download(ctx, document))(t)
			}
			report := must(pades.Verify(ctx, bytes.NewReader(file), int64(len(file)), pades.VerifyOptions{}))(t)
			expect(t, name+": the download", fmt.Sprintf("revision %d, %d seal, valid: %t, %x", made.Revision, len(report.Signatures), report.Valid, sha256.Sum256(file)),
				"revision 1, 1 seal, valid: true, "+made.SHA256)
			check(t, document.Delete(ctx))
		})
		expect(t, "the faults left in the store", fmt.Sprint(must(service.Check(ctx, sealing.CheckOptions{Clean: true}))(t).Findings), "[]")
	}, testdb.SQLite)
}
