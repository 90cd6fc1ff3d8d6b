# frozen_string_literal: true

require 'erb'
require 'net/http'
require 'pg'
require 'sinatra/base'

# A forum on Sinatra. Each thread keeps its own connections.
class Forum < Sinatra::Base
  POSTS = Array.new(2500) { |id| { id: id, title: "Post <#{id}> & its replies", at: Time.at(id * 86_400).utc } }.freeze
  ARCHIVE = ERB.new(<<~HTML)
    <% POSTS.each do |post| %><li><%= ERB::Util.h(post[:title]) %> <%= post[:at].strftime('%-d %B %Y') %></li><% end %>
  HTML

  helpers do
    def database
      Thread.current[:database] ||= PG.connect('postgres://app:app@127.0.0.1/app')
    end

    def ask_partner(milliseconds)
      partner = Thread.current[:partner] ||= Net::HTTP.start('127.0.0.1', 9100, nil)
      partner.get("/?ms=#{milliseconds}").body
    end
  end

  get('/archive') { "#{ARCHIVE.result(binding).bytesize} bytes" }

  get('/preview') { ask_partner(45) }

  get('/statistics') { database.exec('SELECT 1, pg_sleep(0.06 + random() * 0.03)').getvalue(0, 0) }

  post '/likes' do
    database.transaction do |transaction|
      transaction.exec('UPDATE topics SET likes = likes + 1 WHERE id = 1')
      ask_partner(11) if params[:notify] == 'after_save'
    end
    ask_partner(11) if params[:notify] == 'after_commit'
    'liked'
  end
end

run Forum
