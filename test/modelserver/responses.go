package modelserver

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// reasonedMark is in the id of an item that directly follows a reasoning item.
const reasonedMark = "_reasoned"

type responsesFormat struct{ openAIErrors }

type responsesRequest struct {
	Model, Instructions string

	Stream  bool
	Store   *bool
	Include []string
	Tools   []responsesTool
	Input   []responsesItem
}

type responsesTool struct {
	Type, Name, Description string
	Parameters              json.RawMessage
	// Tools are those of a namespace.
	Tools []responsesTool
}

type responsesItem struct {
	Type, ID, Namespace, Name, Arguments string

	Role             Role
	Content          content[textPart]
	CallID           string `json:"call_id"`
	Output           *content[textPart]
	EncryptedContent string `json:"encrypted_content"`
}

func (responsesFormat) parse(request *Request) error {
	var body responsesRequest
	if err := json.Unmarshal(request.Body, &body); err != nil {
		return err
	}
	request.Model, request.System = body.Model, body.Instructions
	if !body.Stream || body.Store == nil || *body.Store {
		return errors.New("this server stores nothing, and only streams")
	}
	request.namespaces = map[string]string{}
	addResponsesTools(request, "", body.Tools)
	for i := range body.Input {
		if err := addResponsesItem(request, body.Input, i); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

// addResponsesTools leaves out the tools that the provider would run itself.
func addResponsesTools(request *Request, namespace string, tools []responsesTool) {
	for _, tool := range tools {
		addResponsesTools(request, tool.Name, tool.Tools)
		if name := qualified(namespace, tool.Name); tool.Type == "function" {
			request.Tools, request.namespaces[name] = append(request.Tools, Tool{name, tool.Description, tool.Parameters}), namespace
		}
	}
}

func qualified(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "__" + name
}

func addResponsesItem(request *Request, items []responsesItem, i int) error {
	item := items[i]
	if strings.Contains(item.ID, reasonedMark) && (i == 0 || items[i-1].Type != "reasoning") {
		return fmt.Errorf("item '%s' was provided without its required 'reasoning' item", item.ID)
	}
	switch item.Type {
	case "additional_tools":
	case "message", "":
		if item.Role == "developer" || item.Role == "system" {
			request.System += "\n" + strings.Join(texts(item.Content), "\n")
			break
		}
		message := request.from(item.Role)
		message.Texts = append(message.Texts, texts(item.Content)...)
		message.Images = append(message.Images, images(item.Content)...)
	case "function_call":
		message := request.from(Assistant)
		message.Calls = append(message.Calls, ToolCall{item.CallID, qualified(item.Namespace, item.Name), item.Arguments})
	case "function_call_output":
		if item.Output == nil {
			return errors.New("missing required parameter: output")
		}
		return request.addResult(openAIResult(item.CallID, strings.Join(texts(*item.Output), "\n")))
	case "reasoning":
		plain, err := base64.StdEncoding.DecodeString(item.EncryptedContent)
		follower, thinking, found := strings.Cut(string(plain), " ")
		if err != nil || !found {
			return fmt.Errorf("the encrypted content for item %s could not be verified", item.ID)
		}
		if i+1 == len(items) || follower == "" || items[i+1].ID != follower {
			return fmt.Errorf("item '%s' of type 'reasoning' was provided without its required following item", item.ID)
		}
		message := request.from(Assistant)
		message.Thinking = append(message.Thinking, thinking)
	default:
		return fmt.Errorf("unknown type %q", item.Type)
	}
	return nil
}

func (responsesFormat) stream(events *eventStream, request *Request, reply Reply) {
	response := object{"id": newID("resp"), "object": "response", "created_at": request.Time.Unix(), "model": request.Model, "status": "in_progress", "output": []object{}}
	events.event("response.created", object{"response": response})
	output := responsesOutput(request, reply)
	for i, item := range output {
		begun := maps.Clone(item)
		for field, empty := range (object{"content": []object{}, "arguments": "", "encrypted_content": nil}) {
			if _, ok := begun[field]; ok {
				begun[field] = empty
			}
		}
		events.event("response.output_item.added", object{"output_index": i, "item": begun})
		if item["type"] == "message" {
			for _, delta := range deltas(reply.Text) {
				events.event("response.output_text.delta", object{"output_index": i, "item_id": item["id"], "delta": delta})
			}
		}
		events.event("response.output_item.done", object{"output_index": i, "item": item})
	}
	if events.interrupt(reply.Fault, func() {
		response["status"], response["error"] = "failed", object{"code": "server_error", "message": "Overloaded"}
		events.event("response.failed", object{"response": response})
	}) {
		return
	}
	status := "completed"
	if reply.Stop == TokenLimit {
		status, response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	response["status"], response["output"] = status, output
	response["usage"] = object{
		"input_tokens": reply.Usage.Input + reply.Usage.CacheRead, "output_tokens": reply.Usage.Output,
		"total_tokens":         reply.Usage.Input + reply.Usage.CacheRead + reply.Usage.Output,
		"input_tokens_details": object{"cached_tokens": reply.Usage.CacheRead},
	}
	events.event("response."+status, object{"response": response})
}

func responsesOutput(request *Request, reply Reply) []object {
	output := []object{}
	if reply.Text != "" || reply.Stop == Refusal {
		part := object{"type": "output_text", "text": reply.Text, "annotations": []object{}}
		if reply.Stop == Refusal {
			part = object{"type": "refusal", "refusal": reply.Text}
		}
		output = append(output, object{"type": "message", "id": newID("msg"), "role": "assistant", "status": "completed", "content": []object{part}})
	}
	for _, call := range reply.Calls {
		item := object{"type": "function_call", "id": newID("fc"), "status": "completed", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments}
		if namespace := request.namespaces[call.Name]; namespace != "" {
			item["namespace"], item["name"] = namespace, strings.TrimPrefix(call.Name, qualified(namespace, ""))
		}
		output = append(output, item)
	}
	if reply.Thinking == "" {
		return output
	}
	var follower string
	if len(output) > 0 {
		follower = fmt.Sprint(output[0]["id"], reasonedMark)
		output[0]["id"] = follower
	}
	reasoning := object{"type": "reasoning", "id": newID("rs"), "summary": []object{}}
	var body responsesRequest
	if json.Unmarshal(request.Body, &body) == nil && slices.Contains(body.Include, "reasoning.encrypted_content") {
		reasoning["encrypted_content"] = base64.StdEncoding.EncodeToString([]byte(follower + " " + reply.Thinking))
	}
	return slices.Insert(output, 0, reasoning)
}
