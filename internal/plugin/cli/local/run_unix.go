//go:build unix

package local

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/handoff/conversation"
	"agentrun.dev/agentrun/internal/plugin/laptop"
)

func (o options) run(ctx context.Context, args []string) (err error) {
	if err := o.sender.Check(); err != nil {
		return err
	}
	model, err := o.model.Model()
	if err != nil {
		return err
	}
	key, err := o.model.Key(model)
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	// A terminal that is closed must not leave a command running.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()

	recorder := conversation.NewRecorder(dir)
	session := laptop.New(laptop.Options{Dir: dir, Model: agentrun.ModelConfig(model), APIKey: key, Record: recorder.Record})
	defer func() {
		session.Pause()
		err = errors.Join(err, recorder.Close())
	}()
	c := &chat{session: session, terminal: output.TerminalOf(o.Out)}
	if len(args) > 0 {
		if _, err := c.hear(args[0]); err != nil {
			return err
		}
	}
	return o.converse(ctx, c, recorder.Source())
}

// converse lets the user talk until they leave, or a handoff succeeds.
func (o options) converse(ctx context.Context, c *chat, source string) error {
	interactive := c.terminal.Width > 0 && output.Interactive(o.In)
	talk := runScreen
	if !interactive {
		talk = runPipe
	}
	for {
		asked, err := talk(ctx, c, o.IOStreams)
		if err != nil || asked == nil || !asked.handoff {
			return err
		}
		run, err := o.sender.Send(ctx, &conversation.Conversation{Source: source, Entries: c.session.Pause()}, asked.prompt)
		switch {
		case err == nil:
			return o.sender.Announce(ctx, run)
		case !interactive || ctx.Err() != nil:
			return err
		}
		output.Note(o.ErrOut, "The handoff failed, and the session goes on here: %v", err)
		c.session.Resume()
	}
}
