-- name: claim
-- The update changes nothing. It makes the statement return the row that was there first.
insert into idempotency_keys (tenant, key, content, used_at) values (%s, %s, %s, %s)
on conflict (tenant, key) do update set key = excluded.key
returning content, used_at;
