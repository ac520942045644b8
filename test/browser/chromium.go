package browser

import (
	"context"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

type chromium struct {
	ctx  context.Context
	stop context.CancelFunc
}

// Chromium starts the one on PATH.
func Chromium(ctx context.Context) (Browser, error) {
	ctx, stop, err := Start(ctx)
	return chromium{ctx, stop}, err
}

func (c chromium) Close() { c.stop() }

func (c chromium) NewProfile(_ context.Context, console func(string, bool)) (Tab, error) {
	ctx, closeProfile := chromedp.NewContext(c.ctx, chromedp.WithNewBrowserContext())
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err == nil {
				console(message.Text, message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy"))
			}
		}
	}()
	tab := chromiumTab{ctx, func() { closeProfile(); <-read }}
	if err := chromedp.Do(ctx); err != nil {
		return tab, err
	}
	// Of several windows, only one would have the focus.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	return tab, err
}

type chromiumTab struct {
	ctx   context.Context
	close func()
}

// within returns the tab's context, which also ends with ctx.
func (t chromiumTab) within(ctx context.Context) (context.Context, context.CancelFunc) {
	inner, cancel := context.WithCancel(t.ctx)
	stop := context.AfterFunc(ctx, cancel)
	return inner, func() { stop(); cancel() }
}

func (t chromiumTab) do(ctx context.Context, steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := t.within(ctx)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

func (t chromiumTab) Close() { t.close() }

func (t chromiumTab) Navigate(ctx context.Context, address string) error {
	return t.do(ctx, chromedp.Navigate(address))
}

func (t chromiumTab) OpenBeside(_ context.Context, address string) error {
	beside, closeTab := chromedp.NewContext(t.ctx)
	context.AfterFunc(t.ctx, closeTab)
	return chromedp.Do(beside, chromedp.Navigate(address))
}

func (t chromiumTab) Evaluate(ctx context.Context, expression string) (string, error) {
	ctx, cancel := t.within(ctx)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string](asJSON(expression)))
}

// Press does not use chromedp's own way, which types even a key that the page has taken.
func (t chromiumTab) Press(ctx context.Context, key string) error {
	event := input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: key}
	switch key {
	case "\r":
		event.Key, event.WindowsVirtualKeyCode = "Enter", '\r'
	case Escape:
		event.Key, event.Text, event.WindowsVirtualKeyCode = "Escape", "", '\x1b'
	}
	ctx, cancel := t.within(ctx)
	defer cancel()
	_, err := chromedp.Call(ctx, input.DispatchKeyEvent, event)
	return err
}

func (t chromiumTab) Click(ctx context.Context, x, y float64, times int) error {
	steps := []chromedp.Action[chromedp.Void]{chromedp.MouseEvent("mouseMoved", x, y)}
	for i := range times {
		steps = append(steps, chromedp.MouseClickXY(x, y, chromedp.ClickCount(i+1)))
	}
	return t.do(ctx, steps...)
}

func (t chromiumTab) Choose(ctx context.Context, selector string, files ...string) error {
	return t.do(ctx, chromedp.SetUploadFiles(chromedp.CSS(selector), files))
}

func (t chromiumTab) Resize(ctx context.Context, width, height int) error {
	return t.do(ctx, chromedp.EmulateViewport(int64(width), int64(height)))
}

func (t chromiumTab) Screenshot(ctx context.Context) ([]byte, error) {
	ctx, cancel := t.within(ctx)
	defer cancel()
	return chromedp.Run(ctx, chromedp.CaptureScreenshot())
}
