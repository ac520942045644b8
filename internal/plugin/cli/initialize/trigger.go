package initialize

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/input"
	"agentrun.dev/agentrun/internal/protocol/repourl"
)

// triggerFlags say which repository's issues start runs.
type triggerFlags struct {
	repository, forge, label, mention string
	tokenFile, appID, appKeyFile      string
}

func (f *triggerFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.repository, "repo", "", "A repository's URL: also create a trigger, so that labelling an issue there starts a run")
	flags.StringVar(&f.forge, "forge", "", "GitHub, GitLab or Gitea, for a host other than github.com, gitlab.com and codeberg.org")
	flags.StringVar(&f.label, "label", "agent", "The label that starts a run")
	flags.StringVar(&f.mention, "mention", "", "A name, such as @app-bot, whose mention starts a run too")
	flags.StringVar(&f.tokenFile, "token-file", "", "A file with the forge's token, or - for standard input")
	flags.StringVar(&f.appID, "app-id", "", "A GitHub App's id, in place of a token")
	flags.StringVar(&f.appKeyFile, "app-key-file", "", "A file with that App's private key")
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

// triggerName makes a trigger's name of a repository's.
func triggerName(repository repourl.Repository) string {
	name := strings.Trim(notInAName.ReplaceAllString(strings.ToLower(path.Base(repository.Path)), "-"), "-")
	if name == "" || unicode.IsDigit(rune(name[0])) {
		name = "repo-" + name
	}
	return strings.TrimRight(name[:min(len(name), 52)], "-")
}

// triggerParts returns the forge's Secret and the trigger, or nothing without --repo.
func (i *initializer) triggerParts(namespace string) ([]part, error) {
	f := i.trigger
	if f.repository == "" {
		if f.forge+f.mention+f.tokenFile+f.appID+f.appKeyFile != "" {
			return nil, errors.New("the flags for a forge need --repo")
		}
		return nil, nil
	}
	repository, err := repourl.Parse(f.repository)
	if err != nil {
		return nil, fmt.Errorf("--repo: %w", err)
	}
	name := triggerName(repository)
	spec := &v1.ForgeTrigger{URL: repository.String(), SecretName: name + "-forge", Label: strings.TrimSpace(f.label), Mention: strings.TrimSpace(f.mention)}
	for _, kind := range []v1.ForgeType{v1.ForgeGitHub, v1.ForgeGitLab, v1.ForgeGitea} {
		if strings.EqualFold(strings.Replace(strings.ToLower(cmp.Or(f.forge, repository.KnownForge())), "forgejo", "gitea", 1), string(kind)) {
			spec.Type = kind
		}
	}
	if spec.Type == "" {
		return nil, fmt.Errorf("say what runs at %s: --forge GitHub, GitLab or Gitea", repository.Host())
	}
	credential, err := i.forgeCredential(spec.Type)
	if err != nil {
		return nil, err
	}
	return []part{
		secretPart(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: spec.SecretName}}, credential),
		forgePart(&v1.AgentTrigger{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, spec),
	}, nil
}

// forgeCredential reads no variable: a token that is there for a person's own tools can do far more than an agent should.
func (i *initializer) forgeCredential(kind v1.ForgeType) (map[string]string, error) {
	switch f := i.trigger; {
	case f.tokenFile != "" && f.appID+f.appKeyFile == "":
		token, err := input.File(f.tokenFile, i.In)
		if err == nil && (token == "" || strings.ContainsFunc(token, unicode.IsSpace)) {
			err = errors.New("--token-file must hold the token alone")
		}
		return map[string]string{"token": token}, err
	case f.tokenFile == "" && f.appID != "" && f.appKeyFile != "" && kind == v1.ForgeGitHub:
		key, err := input.File(f.appKeyFile, i.In)
		return map[string]string{"app-id": strings.TrimSpace(f.appID), "private-key": key}, err
	}
	return nil, errors.New("--repo needs --token-file, or for a GitHub App --app-id and --app-key-file")
}

func forgePart(blank *v1.AgentTrigger, forge *v1.ForgeTrigger) part {
	return part{blank, "other settings in the AgentTrigger " + blank.Name, func(object client.Object) bool {
		spec := &object.(*v1.AgentTrigger).Spec
		old := spec.Forge
		spec.Forge = forge.DeepCopy()
		if old != nil {
			spec.Forge.AllowBots, spec.Forge.PollSeconds, spec.Forge.SettleSeconds = old.AllowBots, old.PollSeconds, old.SettleSeconds
		}
		return old != nil && !reflect.DeepEqual(old, spec.Forge)
	}}
}
