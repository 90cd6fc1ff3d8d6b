# Holds and reading lists, on Sinatra.
require 'pg'
require 'redis'
require 'sinatra/base'

class Holds < Sinatra::Base
  helpers do
    def postgres = Thread.current[:postgres] ||= PG.connect(host: '127.0.0.1', user: 'app', password: 'app')
    def redis = Thread.current[:redis] ||= Redis.new(host: '127.0.0.1')
  end

  get '/hold' do
    postgres.transaction do |database|
      database.exec_params('UPDATE branches SET holds = holds + 1 WHERE id = $1', [rand(1..params[:branches].to_i)])
      # Stands for sending the notice to the member.
      sleep 0.012
    end
    'placed'
  end

  get '/list' do
    keys = (1..140).map { |number| "copy:#{number}" }
    (params[:fetch] == 'each' ? keys.map { |key| redis.get(key) } : redis.mget(keys)).join("\n")
  end
end

run Holds
