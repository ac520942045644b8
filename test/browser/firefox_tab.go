package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// keys are WebDriver's codes.
var keys = map[string]string{"\r": "\ue006", Escape: "\ue00c"}

type firefoxTab struct {
	*firefox
	profile, id string
}

func (f *firefox) NewProfile(ctx context.Context, console func(string, bool)) (Tab, error) {
	profile, err := f.call(ctx, "browser.createUserContext", object{})
	if err != nil {
		return nil, err
	}
	tab, err := f.open(ctx, profile.UserContext)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.consoles[tab.id] = console
	return tab, err
}

// open makes a window, since a tab in the background would have its timers slowed.
func (f *firefox) open(ctx context.Context, profile string) (firefoxTab, error) {
	created, err := f.call(ctx, "browsingContext.create", object{"type": "window", "userContext": profile})
	return firefoxTab{f, profile, created.Context}, err
}

func (t firefoxTab) do(ctx context.Context, method string, params object) error {
	params["context"] = t.id
	_, err := t.call(ctx, method, params)
	return err
}

func (t firefoxTab) Close() {
	t.mu.Lock()
	delete(t.consoles, t.id)
	t.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	_, _ = t.call(ctx, "browser.removeUserContext", object{"userContext": t.profile})
}

func (t firefoxTab) Navigate(ctx context.Context, address string) error {
	return t.do(ctx, "browsingContext.navigate", object{"url": address, "wait": "complete"})
}

func (t firefoxTab) OpenBeside(ctx context.Context, address string) error {
	beside, err := t.open(ctx, t.profile)
	if err != nil {
		return err
	}
	return beside.Navigate(ctx, address)
}

func (t firefoxTab) Evaluate(ctx context.Context, expression string) (value string, err error) {
	evaluated, err := t.call(ctx, "script.evaluate", object{"expression": asJSON(expression), "target": object{"context": t.id}, "awaitPromise": false})
	if err == nil {
		err = json.Unmarshal(evaluated.Result.Value, &value)
	}
	return value, err
}

func (t firefoxTab) perform(ctx context.Context, device string, actions ...object) error {
	return t.do(ctx, "input.performActions", object{"actions": []object{{"type": device, "id": device, "actions": actions}}})
}

func (t firefoxTab) Press(ctx context.Context, key string) error {
	key = cmp.Or(keys[key], key)
	return t.perform(ctx, "key", object{"type": "keyDown", "value": key}, object{"type": "keyUp", "value": key})
}

func (t firefoxTab) Click(ctx context.Context, x, y float64, times int) error {
	clicks := slices.Repeat([]object{{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}}, times)
	return t.perform(ctx, "pointer", append([]object{{"type": "pointerMove", "x": int(x), "y": int(y)}}, clicks...)...)
}

func (t firefoxTab) Choose(ctx context.Context, selector string, files ...string) error {
	found, err := t.call(ctx, "browsingContext.locateNodes", object{"context": t.id, "locator": object{"type": "css", "value": selector}})
	if err != nil || len(found.Nodes) == 0 {
		return cmp.Or(err, fmt.Errorf("nothing matches %s", selector))
	}
	return t.do(ctx, "input.setFiles", object{"element": object{"sharedId": found.Nodes[0].SharedID}, "files": files})
}

func (t firefoxTab) Resize(ctx context.Context, width, height int) error {
	return t.do(ctx, "browsingContext.setViewport", object{"viewport": object{"width": width, "height": height}})
}

func (t firefoxTab) Screenshot(ctx context.Context) ([]byte, error) {
	picture, err := t.call(ctx, "browsingContext.captureScreenshot", object{"context": t.id})
	return picture.Data, err
}
