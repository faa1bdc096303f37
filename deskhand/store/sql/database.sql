-- name: begin_setup
select set_config('application_name', %(name)s, true),
    set_config('search_path', 'deskhand, public, ' || current_setting('search_path'), true),
    set_config('statement_timeout', '0', true),
    set_config('idle_in_transaction_session_timeout', '60s', true),
    set_config('timezone', 'UTC', true),
    set_config('jit', 'off', true);

-- name: begin
-- Nothing is set for the session: behind a pooler, the next transaction may get another one.
select set_config('application_name', %(name)s, true),
    set_config('search_path', 'deskhand, public, ' || current_setting('search_path'), true),
    -- A worker that freezes inside a transaction must not hold its locks for ever.
    set_config('idle_in_transaction_session_timeout', '60s', true),
    set_config('timezone', 'UTC', true),
    set_config('jit', 'off', true),
    case when %(read_only)s then set_config('transaction_read_only', 'on', true) end,
    case when not row_security_active('deskhand.events') then set_config('role', %(role)s, true) end,
    set_config('deskhand.reach', %(reach)s, true),
    set_config('deskhand.tenant', %(tenant)s, true),
    set_config('deskhand.customer', %(customer_id)s, true),
    set_config('deskhand.email', %(email)s, true),
    set_config('deskhand.audiences', %(audiences)s::text[]::text, true);

-- name: session_id
select pg_backend_pid();
