package queue_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
	"github.com/orbit-tasks/orbit/internal/store"
	"github.com/orbit-tasks/orbit/internal/testdb"
)

var seeds = flag.Uint64("seeds", 1, "how many random games to play in each setting")

// epoch is when each game begins.
var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) { testdb.Main(m) }

// cacheUse is what happens to a queue's state between its turns.
type cacheUse string

const (
	kept    cacheUse = "kept"
	dropped cacheUse = "dropped"
	// unreliable drops it at times, and also applies some turns twice, as after a rollback.
	unreliable cacheUse = "unreliable"
)

// game plays the same random turns on the rules and on the model, with a clock of its own.
type game struct {
	t      *testing.T
	random *rand.Rand
	db     testdb.DB
	store  *store.Store
	ref    queue.Ref
	cache  cacheUse
	state  *queue.State
	model  model

	turns, named int
	target       *modelTask
	// seqs and versions are those of the model's tasks that earlier turns stored.
	seqs, versions []int64
	views          []string
	leases         []heldLease
	lastFence      int64
	lastEvent      int64
	// deliveries holds the events that a subscription has yet to acknowledge, oldest first.
	deliveries []*queue.Event
	receipts   []orbit.Delivery
}

type heldLease struct {
	*modelLeaseRecord
	receipt string
}

func TestRulesAgreeWithASimpleModel(t *testing.T) { playGames(t, (*game).play) }

func playGames(t *testing.T, play func(*game)) {
	testdb.Each(t, func(t *testing.T, db testdb.DB) {
		open, location := store.Open, db.URL
		if db.Kind == testdb.SQLite {
			open, location = store.OpenFile, filepath.Join(db.Dir, "orbit.db")
		}
		opened, err := open(location)
		if err == nil {
			err = opened.Migrate(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		defer opened.Close()
		for seed := range *seeds {
			for _, cache := range []cacheUse{kept, dropped, unreliable} {
				name := fmt.Sprint(cache, "-", seed)
				t.Run(name, func(t *testing.T) {
					// Each database and each use of the cache plays other games.
					random := rand.New(rand.NewPCG(seed, uint64(queue.RefOf(string(db.Kind), string(cache)).ID)))
					g := &game{t: t, random: random, db: db, store: opened, ref: queue.RefOf("app", name), cache: cache}
					g.model = model{lines: map[string][]*modelTask{}, keyStates: map[string]string{}}
					play(g)
				})
			}
		}
	})
}

func (g *game) expect(what string, got, want any) {
	g.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		g.t.Fatalf("turn %d: %s: got %v, want %v", g.turns, what, got, want)
	}
}

func (g *game) play() {
	g.apply(queue.Turn{Commands: []queue.Command{accepted(queue.NewSubscribe("s", orbit.SubscriptionUpdate{MaxAttempts: new(1000)}, "test"))}})
	for g.turns = 1; g.turns <= 120; g.turns++ {
		g.turn()
		if g.turns%20 == 0 {
			g.compareStored()
		}
	}
	g.expect("much having happened", len(g.leases) > 50 && g.lastEvent > 0, true)
	for rounds := 0; len(g.deliveries) > 0; rounds++ {
		g.expect("the subscription draining", rounds < 2000, true)
		g.model.now += time.Minute
		g.deliver(queue.Turn{}, 100)
	}
}

func (g *game) turn() {
	g.model.now += oneOf(g, 0, time.Microsecond, time.Second, time.Second, 5*time.Second, 10*time.Second)
	g.model.wake()
	turn := queue.Turn{Steady: oneOf(g, modelLease-1, modelLease, time.Hour)}
	var moves []move
	for range g.random.IntN(9) {
		moves = append(moves, g.move())
		turn.Commands = append(turn.Commands, moves[len(moves)-1].command)
	}
	if turn.Steady >= modelLease {
		g.model.expire()
	}
	claim := &queue.Claim{Worker: "w", Max: oneOf(g, 1, 2, 3, 5, 50)}
	granted := 0
	if g.random.IntN(4) > 0 {
		turn.Claims, granted = []*queue.Claim{claim}, min(claim.Max, len(g.model.ready()))
	}

	events := g.deliver(turn, oneOf(g, 0, 1, 4, 40))
	for _, move := range moves {
		move.check()
	}
	g.expect("the number of tasks", len(g.seqs), len(g.model.tasks))
	g.expect("the events", events, g.model.events)
	g.model.events = nil
	g.expect("the number of leases", len(claim.Grants), granted)
	for i := range claim.Grants {
		lease := claim.Grants[i].Lease()
		task := g.model.find(lease.Task.IdempotencyKey)
		g.expect(lease.Task.BusinessKey+" being next", g.model.mayStart(task), true)
		g.model.start(task)
		g.expect("a lease", fmt.Sprint(lease.Task.BusinessKey, " ", lease.Task.Attempt, " ", string(lease.KeyState)),
			fmt.Sprint(task.BusinessKey, " ", task.attempt, " ", cmp.Or(g.model.keyStates[task.SerialKey], "null")))
		g.expect("the fence rising", lease.Fence > g.lastFence, true)
		g.lastFence, g.leases = lease.Fence, append(g.leases, heldLease{task.lease, lease.Receipt})
	}
}

// deliver adds a subscription's consumer to a turn, applies it, and returns the events that it wrote.
func (g *game) deliver(turn queue.Turn, count int) (events []string) {
	answered, reports := g.receipts[:g.random.IntN(len(g.receipts)+1)], queue.DeliveryReports{}
	var actions []orbit.DeliveryAction
	for _, delivery := range answered {
		actions = append(actions, oneOf(g, orbit.DeliveryAck, orbit.DeliveryAck, orbit.DeliveryAck, orbit.DeliveryNack, orbit.DeliveryRelease))
		reports = append(reports, accepted(queue.NewDeliveryReport(orbit.DeliveryReport{Action: actions[len(reports)], Receipt: delivery.Receipt})))
	}
	claim := &queue.Claim{Subscription: "s", Worker: "c", Max: count}
	if len(reports) > 0 {
		turn.Commands = append(turn.Commands, reports)
	}
	if count > 0 {
		turn.Claims = append(turn.Claims, claim)
	}
	for _, event := range g.apply(turn) {
		parsed, err := orbit.ParseEvent(event.Body)
		g.expect("the journal rising", err == nil && event.Seq > g.lastEvent, true)
		g.lastEvent, g.deliveries = event.Seq, append(g.deliveries, event)
		events = append(events, fmt.Sprint(parsed.Data.BusinessKey, " ", parsed.Data.State))
	}
	open := func(delivery orbit.Delivery) int {
		i := slices.IndexFunc(g.deliveries, func(event *queue.Event) bool { return string(event.Body) == string(delivery.Event.Raw) })
		g.expect("the event of "+delivery.ID+" being unacknowledged", i >= 0, true)
		return i
	}
	for i, report := range reports {
		if actions[i] == orbit.DeliveryAck && report.Answer.Error == nil {
			done := open(answered[i])
			g.deliveries = slices.Delete(g.deliveries, done, done+1)
		}
	}
	g.receipts = g.receipts[len(answered):]
	for i := range claim.Grants {
		g.receipts = append(g.receipts, claim.Grants[i].Delivery())
		at := open(g.receipts[len(g.receipts)-1])
		key := g.deliveries[at].SerialKey
		g.expect("passing an older event of the key", key != "" && slices.ContainsFunc(g.deliveries[:at], func(event *queue.Event) bool { return event.SerialKey == key }), false)
	}
	return events
}

// apply commits a turn as the engine would.
func (g *game) apply(turn queue.Turn) []*queue.Event {
	tx, locked, err := g.store.Lock(g.t.Context(), g.ref)
	g.expect("locking", err, nil)
	defer tx.Rollback()
	turn.Source, turn.Now = tx, epoch.Add(g.model.now).UnixMicro()
	if g.state != nil && len(turn.Commands) > 0 && g.random.IntN(2) == 0 {
		tx.PresumeKeysNew()
	}
	if g.state == nil || g.cache == dropped {
		g.state = queue.Open(*locked.Header, tx)
	}
	changes, err := g.state.Apply(turn)
	if g.cache == unreliable && g.random.IntN(4) == 0 && err == nil {
		g.state = queue.Open(*locked.Header, tx)
		changes, err = g.state.Apply(turn)
	}
	if g.expect("applying", err, nil); changes == nil {
		return nil
	}
	if err = tx.Commit(changes); errors.Is(err, store.ErrContended) && tx.MetStoredKey() {
		tx.Rollback()
		g.state = nil
		return g.apply(turn)
	}
	g.expect("committing", err, nil)
	for _, spec := range changes.Specs.Added {
		g.seqs, g.versions, g.views = append(g.seqs, spec.Seq), append(g.versions, 0), append(g.views, "")
	}
	return changes.Events.Added
}

// compareStored reads the queue from its rows alone.
func (g *game) compareStored() {
	tasks, err := store.ReadQueue(g.t.Context(), g.store, g.ref.ID, func(view store.View) ([]queue.Task, error) {
		counts := map[orbit.State]int64{}
		for _, task := range g.model.tasks {
			counts[task.state]++
		}
		for _, state := range orbit.States() {
			g.expect("the count of "+string(state), view.Info().Counts[state], counts[state])
		}
		subscriptions, err := view.DescribeSubscriptions("s", 0)
		g.expect("describing", err, nil)
		g.expect("the events pending", subscriptions[0].Pending, len(g.deliveries))
		return view.Read(g.seqs)
	})
	g.expect("reading", err, nil)
	for i, want := range g.model.tasks {
		got := tasks[i].View()
		view := fmt.Sprintf("%s %s attempt %d result %s", got.BusinessKey, got.State, got.Attempt, string(got.Result))
		g.expect("a task", view, fmt.Sprintf("%s %s attempt %d result %s", want.BusinessKey, want.state, want.attempt, want.result))
		g.expect("the obstacle of "+view, got.WaitingFor, g.model.obstacle(want))
		g.expect("the version of "+view+" rising", got.Version > g.versions[i] || got.Version == g.versions[i] && view == g.views[i], true)
		g.versions[i], g.views[i] = got.Version, view
	}
}
