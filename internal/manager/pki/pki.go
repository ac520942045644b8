// Package pki is the gateway's certificate authority.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"

	"k8s.io/client-go/util/keyutil"
	"k8s.io/utils/clock"
)

const (
	// A worker is given the CA once, when its pod starts, so the CA must outlast any wait.
	caLifetime = 30 * 365 * 24 * time.Hour
	// The serving certificate's key never leaves memory, and is replaced at half its life.
	servingLifetime = 48 * time.Hour
	clockSkew       = time.Hour
)

// NewCA returns the certificate and key of a new authority, as PEM.
func NewCA(now time.Time) (certPEM, keyPEM []byte, err error) {
	ca, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "agentrun gateway CA"},
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}, nil, now, caLifetime)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(ca.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Certificate[0]}), keyPEM, err
}

// ServerConfig serves host with short-lived certificates from the given authority.
func ServerConfig(certPEM, keyPEM []byte, host string, clock clock.PassiveClock) (*tls.Config, error) {
	ca, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, fmt.Errorf("reading the gateway's CA: %w", err)
	}
	var (
		mu      sync.Mutex
		serving *tls.Certificate
		renewAt time.Time
	)
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			mu.Lock()
			defer mu.Unlock()
			if now := clock.Now(); !now.Before(renewAt) {
				renewed, err := issue(servingTemplate(host), &ca, now, servingLifetime)
				if err != nil {
					return nil, err
				}
				serving, renewAt = renewed, now.Add(servingLifetime/2)
			}
			return serving, nil
		},
	}, nil
}

func servingTemplate(host string) *x509.Certificate {
	template := &x509.Certificate{KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	return template
}

// issue makes a key, and a certificate for it that ca signs, or the key itself if ca is nil.
func issue(template *x509.Certificate, ca *tls.Certificate, now time.Time, lifetime time.Duration) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = now.Add(-clockSkew), now.Add(lifetime)
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}
