{{- /* Where the cluster has mutating admission policies, plain kubectl records its user too. */}}
{{- $served := "" }}
{{- range list "v1beta1" "v1" }}
  {{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}{{ $served = . }}{{ end }}
{{- end }}
{{- if $served }}
{{ .Files.Get "manifests/record_users.yaml" | replace "agentrun-system" .Release.Namespace | replace "k8s.io/v1" (print "k8s.io/" $served) }}
{{- end }}
