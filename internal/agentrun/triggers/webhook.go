package triggers

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/outside"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

const (
	// maxCost bounds a tenant's expression, which the manager evaluates.
	maxCost = 100_000
	// maxShownBodyBytes leaves room in a prompt for the trigger's own.
	maxShownBodyBytes = 64 << 10
)

// Webhook is a trigger's expressions, compiled. Each is nil if the trigger has none.
type Webhook struct{ filter, key cel.Program }

// CompileWebhook checks and compiles a trigger's expressions.
func CompileWebhook(spec *v1.WebhookTrigger) (Webhook, error) {
	filter, filterErr := compile("filter", spec.Filter, cel.BoolType)
	key, keyErr := compile("key", spec.Key, cel.StringType, cel.IntType, cel.DoubleType)
	return Webhook{filter: filter, key: key}, errors.Join(filterErr, keyErr)
}

func compile(field, expression string, results ...*cel.Type) (cel.Program, error) {
	if agentrun.Blank(expression) {
		return nil, nil
	}
	env, err := cel.NewEnv(cel.Variable("body", cel.DynType), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes())
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, fmt.Errorf("webhook.%s: %s: write CEL over the variable body", field, issues.Errors()[0].Message)
	}
	if !slices.ContainsFunc(append(results, cel.DynType), checked.OutputType().IsExactType) {
		return nil, fmt.Errorf("webhook.%s gives %s, and must give %s", field, checked.OutputType(), results[0])
	}
	return env.Program(checked, cel.CostLimit(maxCost))
}

// Route says whether a delivery passes the filter, and gives a hash of its key. Without a key expression, the key is its id.
func (w Webhook) Route(id string, body []byte) (key string, passes bool, err error) {
	var variables struct{ body any }
	if w.filter != nil || w.key != nil {
		if err := json.Unmarshal([]byte(strings.TrimPrefix(string(body), "\uFEFF")), &variables.body); err != nil {
			return "", false, fmt.Errorf("the body is not JSON: %w", err)
		}
	}
	evaluate := func(field string, program cel.Program, otherwise ref.Val) (ref.Val, error) {
		if program == nil {
			return otherwise, nil
		}
		value, _, err := program.Eval(map[string]any{"body": variables.body})
		if err != nil {
			return nil, fmt.Errorf("webhook.%s: %w", field, err)
		}
		return value, nil
	}
	verdict, err := evaluate("filter", w.filter, types.True)
	switch {
	case err != nil || verdict == types.False:
		return "", false, err
	case verdict != types.True:
		return "", false, fmt.Errorf("webhook.filter gives %s, and must give bool", verdict.Type().TypeName())
	}
	value, err := evaluate("key", w.key, types.String(id))
	if err != nil {
		return "", false, err
	}
	switch value.(type) {
	case types.String, types.Int, types.Double:
		return agentrun.Hash(fmt.Sprint(value.ConvertToType(types.StringType).Value())), true, nil
	}
	return "", false, fmt.Errorf("webhook.key gives %s, and must give a string or a number", value.Type().TypeName())
}

// DeliveryText is what a model reads of a delivery.
func DeliveryText(body []byte) string {
	return "A webhook was delivered. " + outside.Quote(plaintext.Shorten(plaintext.Valid(string(body)), maxShownBodyBytes))
}

// NewWebhookRun returns the run that a delivery starts. Its name follows from the delivery, so a repeat creates nothing.
func NewWebhookRun(trigger *v1.AgentTrigger, template *v1.AgentTemplate, key, id string, body []byte) *v1.AgentRun {
	run := NewRun(trigger, template, WebhookRunName(trigger, id), DeliveryText(body))
	run.Labels[v1.KeyLabel] = key
	return run
}

// WebhookRunName names the run that a delivery starts, if it starts one.
func WebhookRunName(trigger *v1.AgentTrigger, id string) string {
	return agentrun.UniqueName(trigger.Name, "-"+agentrun.Hash(id)[:10])
}
