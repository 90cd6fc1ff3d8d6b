# frozen_string_literal: true

require "connection_pool"
require "digest"
require "pg"
require "sinatra/base"

# A small store on Sinatra, for Puma.
#
# In a query, `ms` is how long the slow part takes, and `kb` is CPU work: kilobytes to hash. POOL in the environment
# limits the connections to PostgreSQL.
class Shop < Sinatra::Base
  DATABASE = ConnectionPool.new(size: Integer(ENV.fetch("POOL", 32)), timeout: 30) { PG.connect }
  KILOBYTE = "x" * 1024

  # Stands for a query that waits for storage.
  get "/report" do
    DATABASE.with { |connection| connection.exec_params("SELECT pg_sleep($1)", [params[:ms].to_f / 1000]) }
    digest = Digest::MD5.new
    params[:kb].to_i.times { digest << KILOBYTE }
    digest.hexdigest
  end
end

run Shop
