package broker

import (
	"fmt"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"
)

// logger passes nats-server's log to zap, and keeps the error that would have
// ended a stand-alone server.
type logger struct {
	log   *zap.Logger
	fatal atomic.Pointer[error]
}

func newLogger(log *zap.Logger) *logger { return &logger{log: log.Named("nats")} }

func (l *logger) failure() error {
	if err := l.fatal.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *logger) Fatalf(format string, v ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Errorf(format, v...)))
}

func (l *logger) Errorf(format string, v ...any)  { l.log.Error(line(format, v)) }
func (l *logger) Warnf(format string, v ...any)   { l.log.Warn(line(format, v)) }
func (l *logger) Noticef(format string, v ...any) { l.log.Debug(line(format, v)) }
func (*logger) Debugf(string, ...any)             {}
func (*logger) Tracef(string, ...any)             {}

// line leaves out the bytes that the server quotes after a protocol error: they
// may be part of a message or a token.
func line(format string, v []any) string {
	text, _, _ := strings.Cut(fmt.Sprintf(format, v...), " proto='")
	return text
}
