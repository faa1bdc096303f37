-- name: by_origin
select origin, base_url from doc_base_urls where tenant = %s;

-- name: save
insert into doc_base_urls (tenant, origin, base_url) values (%s, %s, %s)
on conflict (tenant, origin) do update set base_url = excluded.base_url;

-- name: rename_origin
-- A URL that was given under the new name is the later one, and stays.
with given as (
    delete from doc_base_urls where tenant = %(tenant)s and origin = %(old)s returning base_url
)
insert into doc_base_urls (tenant, origin, base_url) select %(tenant)s, %(new)s, base_url from given
on conflict do nothing;
