package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/hosts/internal/remote"

	"github.com/berth/berth/core"
	berthhttp "github.com/berth/berth/hosts/http"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/hosts/internal/tokens"
)

var errDead = errors.New("the process has crashed")

// A process is one life of a command or of the server. Once it is dead, nothing that it does has any effect.
type process struct {
	*world
	name    string
	life    context.Context
	kill    context.CancelFunc
	service *service.Service
	handler http.Handler
	// interrupt is its Ctrl-C, if it has one.
	interrupt atomic.Pointer[context.CancelFunc]
}

func (w *world) newProcess(name string) *process {
	p := &process{world: w, name: name}
	p.life, p.kill = context.WithCancel(context.Background())
	p.service = &service.Service{
		Engine: core.Native{},
		// Looking takes time, or else a job that asks again would race the server's next round.
		Look: func(context.Context, evidence.Plan) evidence.Plan {
			time.Sleep(upTo(w.dice(name, "look"), time.Millisecond))
			return evidence.Plan{}
		},
	}
	if r := w.dice(name, "clock"); w.pick(r, []fault{skewedClock}) == skewedClock {
		w.count(skewedClock)
		skew := upTo(r, 90*time.Minute) - 45*time.Minute
		p.service.Clock = func() time.Time { return time.Now().Add(skew) }
	}
	return p
}

// startOnStore starts a process that opens the folder itself, as soon as there is power.
func (w *world) startOnStore(name string) *process {
	p := w.newProcess(name)
	folder := files.Open(w.disk.outputs)
	folder.Disk, folder.LockTimeout = p, 3*time.Second
	if w.localLocks {
		folder.Lock = func(*os.File, bool) error { return nil }
	}
	p.service.Store = faultyStore{folder, p}
	w.until(name, func() bool {
		if !w.powerOff {
			w.onPower = append(w.onPower, p)
		}
		return !w.powerOff
	})
	return p
}

// startRemote starts a command with --url. A power cut spares it.
func (w *world) startRemote(name, user string) *process {
	p := w.newProcess(name)
	client, err := remote.NewClient("http://127.0.0.1", user)
	if err != nil {
		panic(err)
	}
	client.SetTransport(p)
	p.service.Remote = client
	return p
}

// serve keeps a server running, as a service manager would, until the context ends.
func (w *world) serve(ctx context.Context) {
	for ctx.Err() == nil {
		p := w.startOnStore("server")
		p.handler = berthhttp.Handler(berthhttp.Config{
			Service: p.service, Tokens: userIsToken{}, Log: slog.New(slog.DiscardHandler), Rate: 1e6,
		})
		w.mu.Lock()
		w.server = p
		w.mu.Unlock()
		select {
		case <-p.life.Done():
			time.Sleep(upTo(w.dice("restart"), 100*time.Millisecond))
		case <-ctx.Done():
		}
	}
}

type userIsToken struct{}

func (userIsToken) Find(token string) (tokens.Grant, bool, error) {
	return tokens.Grant{User: token, Role: "user"}, true, nil
}

func (p *process) dead() bool { return p.life.Err() != nil }

// step lets time pass, and injects a fault. It returns those that it is for the caller to act out.
func (p *process) step(what string, among []fault) fault {
	r := p.dice(p.name, what)
	time.Sleep(upTo(r, time.Millisecond))
	if p.dead() {
		return noFault
	}
	f := p.pick(r, among)
	switch f {
	case noFault:
		return f
	case powerCut:
		p.cutPower()
	case cancelled:
		if interrupt := p.interrupt.Swap(nil); interrupt != nil {
			p.count(f)
			(*interrupt)()
		}
	case crash:
		p.count(f)
		p.kill()
	case stall:
		p.count(f)
		time.Sleep(upTo(r, longestStall))
	default:
		p.count(f)
	}
	// Whoever the fault has woken goes first.
	time.Sleep(upTo(r, time.Microsecond))
	return f
}

func (p *process) diskStep(what string) error {
	switch f := p.step(what, storeFaults); {
	case p.dead():
		return errDead
	case f == diskError:
		return syscall.EIO
	}
	return nil
}

// Write implements disk.Disk. One that fails is half done.
func (p *process) Write(f *os.File, data []byte) (int, error) {
	wasDead := p.dead()
	err := p.diskStep("write")
	switch {
	case err == nil:
		return f.Write(data)
	case wasDead:
		return 0, err
	}
	n, _ := f.Write(data[:len(data)/2])
	return n, err
}

func (p *process) Sync(f *os.File) error {
	err := p.diskStep("sync")
	if err == nil {
		p.disk.sync(f)
	}
	return err
}

func (p *process) Rename(from, to string) error {
	if err := p.diskStep("rename"); err != nil {
		return err
	}
	return p.disk.rename(from, to)
}

func (p *process) Truncate(f *os.File, size int64) error {
	if err := p.diskStep("truncate"); err != nil {
		return err
	}
	return f.Truncate(size)
}

// A faultyStore makes steps of taking a view and of closing it.
type faultyStore struct {
	store.Store
	p *process
}

func (s faultyStore) Begin(ctx context.Context, write bool) (store.Tx, error) {
	// Readers that one writer has held up go on at the same instant. The time that each began tells them apart.
	what := fmt.Sprint("view to write: ", write, ", begun at ", time.Now().UnixNano())
	if err := s.p.diskStep(what); err != nil {
		return nil, store.Unavailable(err)
	}
	s.p.addViews(1)
	tx, err := s.Store.Begin(ctx, write)
	if err != nil {
		s.p.addViews(-1)
		return nil, err
	}
	return faultyTx{tx, s.p, what}, nil
}

func (w *world) addViews(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.views += n
}

type faultyTx struct {
	store.Tx
	p    *process
	what string
}

// Facts gives the store the true time, since the files' own times are not simulated.
func (t faultyTx) Facts() store.Facts {
	facts := t.Tx.Facts()
	facts.Now = time.Now()
	return facts
}

func (t faultyTx) Close() {
	t.p.step(t.what+", close", []fault{cancelled, cancelled, crash, powerCut})
	t.Tx.Close()
	t.p.addViews(-1)
}

// RoundTrip is the network between a command and the server.
func (p *process) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	f := p.step("send", networkFaults)
	server := p.liveServer()
	switch {
	case p.dead():
		return nil, errDead
	case f == lateRequest:
		// A proxy delivers it long after the client has stopped listening.
		delay := upTo(p.dice(p.name, "late"), 5*time.Second)
		p.background.Go(func() {
			time.Sleep(delay)
			if server := p.liveServer(); server != nil {
				server.answer(context.Background(), req, body)
			}
		})
		return nil, io.ErrUnexpectedEOF
	case f == lostRequest:
		return nil, io.ErrUnexpectedEOF
	case server == nil:
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	response := server.answer(req.Context(), req, body)
	serverDied := server.dead()
	lost := p.step("receive", []fault{cancelled, lostReply}) == lostReply || f == lostReply
	if lost || serverDied || p.dead() || req.Context().Err() != nil {
		return nil, io.ErrUnexpectedEOF
	}
	return response.Result(), nil
}

func (w *world) liveServer() *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.server == nil || w.server.dead() {
		return nil
	}
	return w.server
}

func (p *process) answer(ctx context.Context, sent *http.Request, body []byte) *httptest.ResponseRecorder {
	req := httptest.NewRequestWithContext(ctx, sent.Method, sent.URL.Path,
		bytes.NewReader(body))
	req.Header = sent.Header
	response := httptest.NewRecorder()
	p.handler.ServeHTTP(response, req)
	return response
}
