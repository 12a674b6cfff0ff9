package server

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"

	"golang.org/x/sync/errgroup"
)

// Work serves a parent process on a free loopback port, under a new token. It writes both to replies as a
// line of JSON, answers each line of commands with another, and returns when the commands end.
func Work(ctx context.Context, config Config, commands io.Reader, replies io.Writer) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	config.Token = rand.Text()
	s, out := New(config), json.NewEncoder(replies)
	if err := out.Encode(map[string]string{"address": listener.Addr().String(), "token": config.Token}); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Lines are read ahead, so that their end is seen even while a table is slow to open.
	lines := make(chan []byte, 1024)
	go func() {
		defer stop()
		for in := bufio.NewReader(commands); ; {
			line, err := in.ReadBytes('\n')
			if err != nil {
				return
			}
			select {
			case lines <- line:
			case <-ctx.Done():
				return
			}
		}
	}()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Serve(ctx, listener, 0) })
	group.Go(func() error {
		for {
			select {
			case <-ctx.Done():
				return nil
			case line := <-lines:
				if err := out.Encode(s.obey(ctx, line)); err != nil && ctx.Err() == nil {
					return err
				}
			}
		}
	})
	return group.Wait()
}

// obey adds or drops a table, and returns the reply.
func (s *Server) obey(ctx context.Context, line []byte) map[string]any {
	var command struct {
		Name, Path string
		Drop       bool
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&command); err != nil {
		return map[string]any{"error": problemOf(badOption(`a command is {"name", "path"} or {"name", "drop": true}: %v`, err))}
	}
	if command.Drop {
		s.remove(command.Name)
		return map[string]any{"name": command.Name}
	}
	info, err := s.Add(ctx, command.Name, command.Path)
	if err != nil {
		return map[string]any{"name": command.Name, "error": problemOf(err)}
	}
	return map[string]any{"name": command.Name, "version": info.Version}
}
