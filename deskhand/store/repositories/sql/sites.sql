-- name: sites
select url, folder, crawled_at, problem from sites where tenant = %s order by url;

-- name: lease
insert into sites (tenant, url, leased_to, leased_until)
values (%(tenant)s, %(url)s, %(id)s, %(until)s)
on conflict (tenant, url) do update
set leased_to = %(id)s, leased_until = %(until)s, is_indexing = false
where not sites.is_indexing or sites.leased_until <= %(now)s
returning folder;

-- name: lease_due
update sites set leased_to = %(id)s, leased_until = %(until)s, is_indexing = false
where (tenant, url) = (
    select tenant, url from sites
    where folder is not null and (crawled_at is null or crawled_at <= %(before)s)
        and (leased_until is null or leased_until <= %(now)s) and try_exclude_erasure(tenant)
    order by crawled_at nulls first limit 1 for update skip locked)
returning tenant, url, folder;

-- name: renew
update sites set leased_until = %(until)s, is_indexing = %(is_indexing)s
where tenant = %(tenant)s and url = %(url)s and leased_to = %(id)s
returning url;

-- name: set_folder
update sites set folder = %(folder)s
where tenant = %(tenant)s and url = %(url)s and leased_to = %(id)s;

-- name: release
update sites set leased_to = null, leased_until = null, is_indexing = false,
    crawled_at = %(now)s, problem = %(problem)s
where tenant = %(tenant)s and url = %(url)s and leased_to = %(id)s;

-- name: delete
delete from sites where tenant = %(tenant)s and url = %(url)s and leased_to = %(id)s;

-- name: delete_if_new
delete from sites
where tenant = %(tenant)s and url = %(url)s and leased_to = %(id)s and folder is null;

-- name: forget_audience
delete from doc_origins where tenant = %(tenant)s and origin = %(url)s;

-- name: pages
select page from site_pages where tenant = %(tenant)s and site = %(url)s;

-- name: delete_pages
delete from site_pages where tenant = %(tenant)s and site = %(url)s;

-- name: add_pages
insert into site_pages (tenant, site, page)
select %(tenant)s, %(url)s, page::json from unnest(%(pages)s::text[]) as given (page);
