-- name: open
-- Nothing opens if the account was disabled, or its password changed, since it was checked.
with expired as (delete from sessions where account_id = %(id)s and expires_at < now()),
account as (
    update accounts set signed_in_at = now()
    where id = %(id)s and not disabled
        and (%(by_link)s or password_hash = %(password_hash)s)
    returning tenant, name
),
opened as (
    insert into sessions (hash, tenant, account_id, may_reset_until, expires_at)
    select %(hash)s, tenant, %(id)s, case when %(by_link)s then now() + %(reset_time)s end,
        now() + %(lifetime)s
    from account
)
select tenant, name from account;

-- name: find
select accounts.tenant, name, role, teams, password_hash is null or may_reset_until > now()
from sessions join accounts on id = account_id
where hash = %s and expires_at > now() and not disabled;

-- name: close
delete from sessions where hash = %s;

-- name: link_holder
select name from sign_in_links join accounts on id = account_id
where hash = %s and expires_at > now() and not disabled;

-- name: lock_holder
select from accounts where id = (select account_id from sign_in_links where hash = %s) for update;

-- name: use_link
delete from sign_in_links where hash = %s and expires_at > now() returning account_id;
