package dashboard

import (
	"context"
	"html/template"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
)

// Each tab has a WebSocket, since a browser allows only six plain streams to a server.
var upgrader = websocket.Upgrader{Subprotocols: []string{"agentrun"}}

// page renders what an address shows. It is called from one goroutine.
type page func(now time.Time) content

// content is what a page has to show.
type content struct {
	Title   string
	Section string
	Body    template.HTML
	// patches fill the elements of Body that are too large to send each time.
	patches []patch
}

// frame is one message to the browser. One without patches only shows that the connection lives.
type frame struct {
	Title   string  `json:"title"`
	Patches []patch `json:"patches,omitempty"`
}

// patch is the new content of the element with the id Target.
type patch struct {
	Target string        `json:"target"`
	HTML   template.HTML `json:"html"`
	// Partial keeps the children that HTML does not mention.
	Partial bool `json:"partial,omitempty"`
}

// visit is one browser tab at one address.
type visit struct {
	*Dashboard
	ctx     context.Context
	request *http.Request
	news    chan func()
	// unanswered counts the page's watches that have neither listed their objects nor failed.
	unanswered int
}

// tell has a change made by the goroutine that renders, and then shown.
func (v *visit) tell(ctx context.Context, change func()) {
	select {
	case v.news <- change:
	case <-ctx.Done():
	}
}

func (d *Dashboard) serveLive(w http.ResponseWriter, r *http.Request, open func(*visit) page) {
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer socket.Close()
	ctx, leave := context.WithCancel(r.Context())
	defer leave()
	go func() {
		// The browser sends nothing, so this returns when it has left.
		_, _, _ = socket.NextReader()
		leave()
	}()
	v := &visit{Dashboard: d, ctx: ctx, request: r, news: make(chan func())}
	v.show(open(v), socket)
}

func (v *visit) show(render page, socket *websocket.Conn) {
	var shown template.HTML
	var sent time.Time
	var frames pace
	for v.ctx.Err() == nil {
		changed, began := v.Board.Changed(), time.Now()
		var next frame
		// Half a page would take options out of the browser's lists, and with them what the user has chosen.
		// A lost cluster may never answer, though, and the page has to say so.
		if lost := v.lost(); v.unanswered == 0 || lost != nil {
			content := render(began)
			title, whole := v.surround(content, lost)
			next = frame{title, content.patches}
			if whole != shown {
				next.Patches, shown = append([]patch{{Target: "app", HTML: whole}}, next.Patches...), whole
			}
		}
		if len(next.Patches) > 0 || began.Unix() != sent.Unix() {
			if sent = began; socket.WriteJSON(next) != nil {
				return
			}
		}
		v.awaitNews(changed, frames.restAfter(time.Since(began), time.Now()))
	}
}

// awaitNews returns when there is something to show, but not before rest is over.
// Ages and countdowns make each full second such a thing.
func (v *visit) awaitNews(changed <-chan struct{}, rest time.Duration) {
	rested, tick := time.After(rest), time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	for due := false; !due || rested != nil; {
		select {
		case <-rested:
			rested = nil
		case change := <-v.news:
			change()
			due = true
		case <-changed:
			due, changed = true, nil
		case <-tick:
			due = true
		case <-v.ctx.Done():
			return
		}
	}
}
