package workerpod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func scratchVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

func mount(spec *corev1.PodSpec, container *corev1.Container, volume corev1.Volume, dir string) {
	spec.Volumes = setByName(spec.Volumes, func(v corev1.Volume) string { return v.Name }, volume)
	container.VolumeMounts = setByName(container.VolumeMounts, mountPath, corev1.VolumeMount{Name: volume.Name, MountPath: dir})
}

// share mounts a volume that only writer can change.
func share(spec *corev1.PodSpec, writer, reader *corev1.Container, volume corev1.Volume, dir string) {
	mount(spec, writer, volume, dir)
	reader.VolumeMounts = setByName(reader.VolumeMounts, mountPath, corev1.VolumeMount{Name: volume.Name, MountPath: dir, ReadOnly: true})
}

func mountPath(mount corev1.VolumeMount) string { return mount.MountPath }

func envName(variable corev1.EnvVar) string { return variable.Name }

// setByName appends items to list, dropping any others of their names.
func setByName[T any](list []T, name func(T) string, items ...T) []T {
	for _, item := range items {
		list = append(slices.DeleteFunc(list, func(other T) bool { return name(other) == name(item) }), item)
	}
	return list
}
